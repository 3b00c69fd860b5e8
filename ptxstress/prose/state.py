"""The words for a piece of shared state."""

from ptxstress.model.shared_state import SharedState, StateClass
from ptxstress.model.words import join

HARMFUL: tuple[StateClass, ...] = ("racy", "open", "unsynchronised")
"""The classes that a report never calls harmless."""
_WHEN = {
    "every-compile": "in every compile",
    "some-compiles": "in some compiles",
    "first-use": "at first use",
}


def name(state: SharedState) -> str:
    """The global's symbol or, for an object on the heap, the global that leads to it."""
    if state.memory != "heap":
        return _plain(state.symbol)
    if state.reached_from:
        return f"an object reached from `{_plain(state.reached_from)}`"
    return "an object on the heap"


def when(state: SharedState) -> str:
    return _WHEN[state.when]


def describe(state: SharedState, limit: int | None = 4) -> str:
    """``counter, written by emit in every compile``. Past ``limit``, functions are counted."""
    if not state.is_named:
        return name(state)
    if state.writers:
        use = f"written by {join(state.writers, limit)} {when(state)}"
    elif state.accessors:
        use = f"written {when(state)}, accessed by {join(state.accessors, limit)}"
    else:
        use = f"written {when(state)}"
    return f"{name(state)}, {use}" + (f", under {_plain(state.guard)}" if state.guard else "")


def is_locked(state: SharedState) -> bool:
    """Whether it is a lock, or all of its writes hold one."""
    return bool(state.guard) or not state.writers


def readers(state: SharedState) -> list[str]:
    """The functions that ``describe`` leaves out, since they only read it."""
    return [each for each in state.accessors if state.writers and each not in state.writers]


def _plain(symbol: str) -> str:
    return symbol.replace("(anonymous namespace)::", "")
