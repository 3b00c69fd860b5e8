"""A one-to-one renaming is never a failure; a broken reference or a changed instruction is."""

import re

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ptxstress.ptx.baseline import Baseline
from ptxstress.ptx.diff import hunks
from ptxstress.validators import calls, symbols
from tests.support.ptx_samples import HEADER, VALID, function, jit_errors

LABEL = re.compile(r"(prototype_|\$L__BB\d+_|\$L__tmp|\$L__func_begin|\$L__info_string)(\d+)\b")
WITH_LABELS = sorted(name for name, text in VALID.items() if LABEL.search(text))
samples = st.sampled_from(WITH_LABELS).map(VALID.__getitem__)


def renamed(data, text):
    names = sorted({match[0] for match in LABEL.finditer(text)})
    size = len(names)
    numbers = data.draw(st.lists(st.integers(0, 999), min_size=size, max_size=size, unique=True))
    new = dict(zip(names, numbers, strict=True))
    text = LABEL.sub(lambda match: f"{match[1]}{new[match[0]]}", text)
    return text.replace("callseq ", f"callseq {data.draw(st.integers(1, 99))}")


def pick(data, pattern, text):
    matches = list(re.finditer(pattern, text, re.MULTILINE))
    assume(matches)
    return matches[data.draw(st.integers(0, len(matches) - 1))]


def splice(text, match, group, replacement):
    return text[: match.start(group)] + replacement + text[match.end(group) :]


def changed_lines(old, new):
    return [line.new for hunk in hunks(old, new) for line in hunk.lines if line.tag == "+"]


@given(samples, st.data())
def test_a_renaming_is_never_a_failure(text, data):
    assert Baseline(text).classify(renamed(data, text)) in ("identical", "renumbered")


@given(samples, st.data())
def test_a_changed_reference_always_is(text, data):
    output = renamed(data, text)
    use = pick(data, rf"(?:, |bra\S*\s+)({LABEL.pattern});", output)
    others = sorted({match[0] for match in LABEL.finditer(output)} - {use[1]})
    output = splice(output, use, 1, data.draw(st.sampled_from([*others, "prototype_1000"])))
    assert Baseline(text).classify(output) == "different"
    assert output.count("\n", 0, use.start(1)) + 1 in changed_lines(text, output)


@given(samples, st.data())
def test_a_changed_instruction_always_is(text, data):
    output = renamed(data, text)
    line = pick(data, r"^\s*((?:ld|st|mov|add|mul)\.)[^;\n/]*(\d)[^;\n/]*;", output)
    edits = [(2, str(9 - int(line[2]))), (1, "@%p1 " + line[1]), (1, "// " + line[1])]
    output = splice(output, line, *data.draw(st.sampled_from(edits)))
    assert Baseline(text).classify(output) == "different"
    shown = [each for hunk in hunks(text, output) for each in hunk.lines if each.tag != " "]
    assert 1 <= len(shown) <= 2


# A block is a list of events, and of blocks. A "use" names one of the prototypes in sight.
blocks = st.recursive(
    st.lists(st.sampled_from(["define", "use"]), max_size=3),
    lambda inner: st.lists(st.sampled_from(["define", "use"]) | inner, max_size=4),
    max_leaves=8,
)


def render(block, numbers):
    """The text of a block. Each prototype has its own signature, so a capture is invalid."""
    count = 0

    def walk(events, visible):
        nonlocal count
        text = ""
        for event in events:
            if event == "define":
                visible = [*visible, count]
                parameters = ", ".join([".param .b32 _"] * count)
                text += f"prototype_{numbers[count]} : .callprototype _ ({parameters});\n"
                count += 1
            elif event == "use" and visible:
                which = visible[len(text.splitlines()) % len(visible)]
                text += f"call %rd1, ({', '.join(['%r1'] * which)}), prototype_{numbers[which]};\n"
            elif event != "use":
                text += f"{{\n{walk(event, visible)}}}\n"
        return text

    return HEADER + function("f", walk(block, []))


@settings(max_examples=50)
@given(blocks, st.lists(st.integers(0, 3), min_size=40, max_size=40))
def test_shared_numbers_are_harmless_exactly_when_the_jit_says_so(block, numbers):
    old, new = render(block, range(40)), render(block, numbers)
    assert (Baseline(old).classify(new) == "different") == bool(jit_errors(new))


ITEMS = [
    ".global .u32 a;\n",
    ".global .u32 b;\n",
    ".global .u64 p = a;\n",
    ".visible .func g();\n",
    function("f", "\tld.global.u32 %r1, [b];\n\tcall g;\n"),
    function("g", ""),
    function("h", "\tbra p;\np:\n"),
]


@settings(max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=3))
def test_a_new_order_is_harmless_exactly_when_the_jit_says_so(moves):
    items = [ITEMS[-1], *ITEMS[:-1]]
    old = HEADER + "".join(items)
    for source, destination in moves:
        items.insert(destination, items.pop(source))
    new = HEADER + "".join(items)
    is_valid = not jit_errors(new)
    assert (Baseline(old).classify(new) != "different") == is_valid
    assert (symbols.check(new) + calls.check(new) == []) == is_valid
