"""Turns what the search measured into named results."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Literal

from ptxstress.locate.ledger import Entry
from ptxstress.model.backtraces import Frame
from ptxstress.model.shared_state import Access, SharedState, StateClass
from ptxstress.tracing.names import Names
from ptxstress.tracing.records import Event, Site, Trace
from ptxstress.tracing.spans import Spans, union

_WORST_FIRST: tuple[StateClass, ...] = ("racy", "unsynchronised", "guarded", "atomic", "lock")
_ROWS_A_TURN = 2
_ADDRESSES = 1 << 32
"""From here up a value is a pointer or packed bytes, whose digits tell a reader nothing."""


def shared_state(
    classes: Mapping[Entry, StateClass], traces: Mapping[int, Trace]
) -> tuple[dict[Entry, SharedState], dict[str, tuple[int, ...]]]:
    """The state to report for each entry, and for each symbol the modules that write it.

    The words of one symbol, and all that is reached from one global, share the worst class.
    """
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry, key in _names(classes).items():
        groups.setdefault(key, []).append(entry)
    locks = {entry.variable.span.start: name for (name, _), its in groups.items() for entry in its}
    states: dict[Entry, SharedState] = {}
    touched: dict[str, tuple[int, ...]] = {}
    for (name, library), entries in groups.items():
        class_ = min((classes[entry] for entry in entries), key=severity)
        first = entries[0]
        worst = [e for e in entries if classes[e] == class_ or (e.is_on_heap and not e.is_lock)]
        worst = sorted(worst or entries, key=lambda entry: not entry.proof)
        writers = _writers(entries, traces)
        frames = _frames(library, ((e.names, site) for e in worst for site in e.sites))
        stores = _frames(library, ((e.names, site) for e in worst for site in e.variable.sites))
        guards = {locks.get(_guard(e)) for e in worst if e.phase == worst[0].phase}
        state = SharedState(
            name,
            library,
            tuple(dict.fromkeys(frame.function for frame in frames)),
            class_,
            "heap" if first.is_on_heap else "global",
            _global(first.names, first.root)[0] if first.root else None,
            _locations(worst, frames),
            tuple(dict.fromkeys(frame.function for frame in stores)),
            guards.pop() if len(guards) == 1 else None,
            _when(worst, len(writers) == len(traces)),
        )
        states.update(dict.fromkeys(entries, state))
        touched[name] = tuple(sorted({*touched.get(name, ()), *writers}))
    return states, touched


def _guard(entry: Entry) -> int:
    return entry.guard or (0 if entry.is_exposed else entry.kept_out_by or 0)


def _frames(library: str, sites: Iterable[tuple[Names, Site]]) -> list[Frame]:
    """Reports show only the first few, so those in the state's own ``library`` lead."""
    frames = {names.frame(site) for names, site in sites}
    return sorted(frames, key=lambda f: (f.library != library, f.function, f.location or ""))


def _locations(entries: Sequence[Entry], frames: Sequence[Frame]) -> tuple[str, ...]:
    """A race inside a library with no debug information is placed at the call that leads there."""
    stacks = ((e.names, e.proof.broken.forced.stack) for e in entries if e.proof)
    parked = [names.nearest_line(stack) for names, stack in stacks if stack]
    return tuple(filter(None, dict.fromkeys([*parked, *(frame.location for frame in frames)])))


def _names(classes: Mapping[Entry, StateClass]) -> dict[Entry, tuple[str, str]]:
    """The name and library of each. Neighbours of one class that have no symbol share a name."""
    names = {entry: _name(entry) for entry in classes}
    nameless = (e for e in classes if not e.is_on_heap and not e.names.has_symbol(_start(e)))
    for before, entry in pairwise(sorted(nameless, key=_start)):
        if classes[entry] == classes[before] and _start(entry) - before.variable.span.stop < 8:
            names[entry] = names[before]
    return names


def _start(entry: Entry) -> int:
    return entry.variable.span.start


def _name(entry: Entry) -> tuple[str, str]:
    if not entry.is_on_heap:
        return _global(entry.names, entry.variable.span.start)
    if entry.root:
        root, library = _global(entry.names, entry.root)
        return f"an object reached from {root}", library
    writer = entry.names.frame(min(entry.variable.sites or entry.sites))
    return f"an object on the heap that {writer.function} writes", writer.library


def _global(names: Names, address: int) -> tuple[str, str]:
    image = names.holder(address)
    assert image
    return names.variable(image, address), image.name


def _writers(entries: Sequence[Entry], traces: Mapping[int, Trace]) -> set[int]:
    """The entries know only of the modules that stand for the others."""
    spans = Spans(union(entry.variable.span for entry in entries))
    nodes = {site for entry in entries if entry.is_on_heap for site in entry.variable.sites}
    return {module for entry in entries for module in entry.variable.stores} | {
        module
        for module, trace in traces.items()
        if any(write.site in nodes or write.span.start in spans for write in trace.writes)
        or any(lock in spans for lock, _ in trace.locks)
    }


def _when(
    entries: Iterable[Entry], by_all: bool
) -> Literal["every-compile", "some-compiles", "first-use"]:
    if all(entry.phase != "repeat" for entry in entries):
        return "first-use"
    return "every-compile" if by_all else "some-compiles"


def severity(class_: StateClass) -> int:
    """Lower for what matters more."""
    return _WORST_FIRST.index(class_)


def accesses(
    names: Names, events: Sequence[Event], stores: Collection[Site], is_whole: bool
) -> tuple[Access, ...]:
    """The events as a few rows: repeats are counted, and each turn keeps its last rows.

    Values are shown only if the watch covered the variable as a whole.
    """
    # One instruction of memcpy stores for one caller, and loads for another.
    sites = (*stores, *(names.site(event) for event in events if event.wrote))
    storing = {(site.after, names.frame(site).function) for site in sites}
    rows: list[Access] = []
    for thread, turn in groupby(events, lambda event: event.thread):
        made: dict[tuple[str, str], Access] = {}
        for event in turn:
            function = names.frame(names.site(event)).function
            action = "writes" if (event.after, function) in storing else "reads"
            value = event.value if is_whole and (event.value or 0) < _ADDRESSES else None
            row = Access("B" if thread else "A", action, function, value)
            if earlier := made.pop((action, function), None):
                row = replace(row, times=earlier.times + 1)
            made[action, function] = row
        rows += list(made.values())[-_ROWS_A_TURN:]
    return tuple(rows)
