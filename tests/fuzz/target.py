"""What must hold for any two texts. Both the fuzzer and the tests call this."""

from ptxstress.ptx import changes, summary
from ptxstress.ptx.baseline import Baseline
from ptxstress.ptx.diff import MAX_LINES, hunks
from ptxstress.validators import calls, stores, symbols


def exercise(old, new):
    """Run everything that reads PTX, and check that the answers agree with each other."""
    for fact in (summary.entries, summary.target, summary.version, summary.has_indirect_call):
        fact(new)
    errors = symbols.check(new) + calls.check(new)
    warnings = stores.check(new)
    assert all(each.severity != "error" for each in warnings)
    last = new.count("\n") + 1
    assert all(each.line is None or 1 <= each.line <= last for each in errors + warnings)

    outcome = Baseline(old).classify(new)
    described = changes.describe(old, new)
    if outcome != "different":
        assert not described
        assert not errors or symbols.check(old) or calls.check(old)

    excerpt = hunks(old, new, 3)
    assert bool(excerpt) == (outcome != "identical")
    assert all(len(hunk.lines) <= MAX_LINES for hunk in excerpt)


def texts(data):
    """The two texts of a fuzzer's input, which a form feed separates."""
    old, _, new = data.decode("latin-1").partition("\f")
    return old, new
