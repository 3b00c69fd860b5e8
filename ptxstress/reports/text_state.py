"""Lists the shared state: in full if it may be harmful, and otherwise as one line of counts."""

from collections import Counter
from collections.abc import Sequence

from ptxstress.model.results import Result
from ptxstress.model.shared_state import SharedState
from ptxstress.model.words import count, join
from ptxstress.prose.state import HARMFUL, describe, is_locked, name, readers
from ptxstress.reports.terminal import wrap
from ptxstress.reports.text_backtraces import short_location

NOTHING_SHARED = "The traced compiles write no shared memory."
_LISTED = 6
"""How many functions and source lines to list. There may be dozens, and a few are enough."""
_NAMED = 3
_COLOURS = {"racy": "red", "open": "yellow", "unsynchronised": "yellow"}


def state_lines(result: Result, verbose: bool) -> list[str]:
    states = result.shared_state
    if not states:
        return [NOTHING_SHARED] * (result.audit.status == "complete" and not result.unwatched)
    harmless = [state for state in states if state.class_ not in HARMFUL]
    limit = None if verbose else _LISTED
    # A search that is cut short leaves nearly everything open, and most of that is locked.
    folded = [] if verbose else [s for s in states if s.class_ == "open" and is_locked(s)]
    shown = (state for state in states if state.class_ in HARMFUL and state not in folded)
    lines = [line for state in shown for line in _entry(state, limit)]
    if folded:
        names = join([name(state) for state in folded], _NAMED)
        lines += wrap(f"Locks and locked state not fully tried: {names}; -v lists them.", hang=2)
    if harmless:
        ending = ":" if verbose else "; -v lists them."
        lines += wrap(f"Harmless shared state: {counted(harmless)}{ending}", hang=2)
    if verbose:
        lines += [line for state in harmless for line in _entry(state, None)]
    return lines


def counted(harmless: Sequence[SharedState]) -> str:
    """``5 guarded by a lock, 1 atomic and 60 locks``."""
    number = Counter(state.class_ for state in harmless)
    locked = sum(state.class_ == "guarded" and bool(state.guard) for state in harmless)
    unlocked = number["guarded"] - locked
    parts = {
        f"{locked:,} guarded by a lock": locked,
        f"{unlocked:,} with no lock in common": unlocked,
        f"{number['atomic']:,} atomic": number["atomic"],
        count(number["lock"], "lock"): number["lock"],
    }
    return join([words for words, present in parts.items() if present])


def _entry(state: SharedState, limit: int | None) -> list[str]:
    lines = wrap(describe(state, limit), f"{state.class_}: ", _COLOURS.get(state.class_), hang=2)
    if reading := readers(state):
        lines += wrap(join(reading, limit), "  read by ", hang=4)
    places = join([short_location(place) for place in state.locations], limit)
    return lines + wrap(f"at {places}" if places else f"in {state.library}", "  ", hang=4)
