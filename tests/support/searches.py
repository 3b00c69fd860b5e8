"""For tests of the whole search: what its result says, and the start of a compiler in Python."""

PYTHON_PRELUDE = """
import abc, codecs, copy, itertools, threading
from concurrent.futures import Future
from tests.support.python_toys import _ptx
IS_FIXED = {is_fixed}
def work(): pass
"""


def racy(result):
    return {state.symbol: state for state in result.shared_state if state.class_ == "racy"}


def assert_cleared(result):
    assert (result.audit.status, result.audit.reason, result.findings) == ("complete", None, ())
    assert (result.verdict, result.basis, result.unwatched) == ("no-race-found", "traced", ())


def assert_no_race(located):
    assert (located.audit.status, located.races, located.unexplained) == ("complete", (), ())
