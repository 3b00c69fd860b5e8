"""Turns what the search measured into named results."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ptxstress.locate.records import Event, Site
from ptxstress.locate.session import Session
from ptxstress.locate.symbols import Names
from ptxstress.locate.variables import Variable
from ptxstress.model.shared_state import Access, SharedState, StateClass

_WORST_FIRST: tuple[StateClass, ...] = ("racy", "unsynchronised", "guarded", "atomic", "lock")
_LOCK_BYTES = 56
_ROWS_A_TURN = 2
_ADDRESSES = 1 << 32
"""From here up a value is a pointer or packed bytes, whose digits tell a reader nothing."""


@dataclass(frozen=True)
class Classified:
    variable: Variable
    sites: Collection[Site]
    class_: StateClass


def shared_state(session: Session, found: Iterable[Classified]) -> dict[range, SharedState]:
    """The state to report for each variable. The words of one symbol share the worst class."""
    names = Names(session.images)
    groups: dict[tuple[str, str], list[Classified]] = {}
    lock, lock_name = range(0), ""
    for item in sorted(found, key=lambda item: item.variable.span.start):
        span = item.variable.span
        name, is_symbol = names.variable(span.start)
        if item.class_ == "lock" and not is_symbol:  # a lock is several words
            if span.start not in lock:
                lock, lock_name = range(span.start, span.start + _LOCK_BYTES), name
            name = lock_name
        groups.setdefault((name, session.library_of(span).name), []).append(item)
    states = {}
    for (name, library), items in groups.items():
        class_ = min((item.class_ for item in items), key=severity)
        sites = {site for item in items if item.class_ == class_ for site in item.sites}
        if class_ == "lock":  # who takes it says more than which function of the C library does
            sites = {site for site in sites if site.caller} or sites
        state = SharedState(name, library, tuple(sorted(set(map(names.function, sites)))), class_)
        states.update({item.variable.span: state for item in items})
    return states


def severity(class_: StateClass) -> int:
    """Lower for what matters more."""
    return _WORST_FIRST.index(class_)


def accesses(names: Names, events: Sequence[Event], stores: Collection[Site]) -> tuple[Access, ...]:
    """The events as a few rows: repeats are counted, and each turn keeps its last rows."""
    rows: list[Access] = []
    for thread, turn in groupby(events, lambda event: event.thread):
        made: dict[tuple[str, str], Access] = {}
        for event in turn:
            action = "writes" if event.wrote or event.site in stores else "reads"
            value = event.value if (event.value or 0) < _ADDRESSES else None
            row = Access("B" if thread else "A", action, names.function(event.site), value)
            if earlier := made.pop((action, row.function), None):
                row = replace(row, times=earlier.times + 1)
            made[action, row.function] = row
        rows += list(made.values())[-_ROWS_A_TURN:]
    return tuple(rows)
