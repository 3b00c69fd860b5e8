"""Turns the search's raw locations and accesses into the named shared state of a result."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from ptxstress.explore.states import Known
from ptxstress.judgement.schedules import class_of
from ptxstress.model.backtraces import Backtrace, Frame, is_users_line
from ptxstress.model.evidence import StateEvidence
from ptxstress.model.shared_state import STATE_CLASSES, UNNAMED, SharedState, StateClass
from ptxstress.sensors.accesses import Access, Site
from ptxstress.sensors.native.layout import State
from ptxstress.sensors.native.names import Names


@dataclass(frozen=True)
class Described:
    states: dict[Hashable, SharedState]
    """The words of one symbol share one entry, which has the worst of their classes."""
    evidence: tuple[StateEvidence, ...]
    touched: dict[str, tuple[int, ...]]
    """For each symbol, the modules that write it."""


def shared_state(
    names: Names,
    everything: Mapping[Hashable, Known],
    racy: Mapping[Hashable, Backtrace],
    modules: int,
    deadline: float,
    paths: Mapping[Hashable, str],
) -> Described:
    """Name and classify the shared state, and group it by symbol.

    ``racy`` maps each racy state to the stack of a thread preempted there. After the ``deadline``,
    source lines are only looked up for racy state. ``paths`` gives the names of groups of files.
    """
    thorough, hurried = names, names.until(deadline)
    known = {
        state: its
        for state, its in everything.items()
        if isinstance(state, State) and (state in racy or _is_shared(names, state, its))
    }
    evidence = {s: its.evidence(s in racy, s.is_runtimes) for s, its in known.items()}
    classes = {state: class_of(its) for state, its in evidence.items()}
    symbols = {state: paths.get(state, each) for state, each in _symbols(names, classes).items()}
    groups: defaultdict[tuple[str, str], list[State]] = defaultdict(list)
    for state, symbol in symbols.items():
        groups[symbol, state.place.library if state.place else ""].append(state)
    described: dict[Hashable, SharedState] = {}
    touched: dict[str, tuple[int, ...]] = {}
    for (symbol, library), states in groups.items():
        class_ = min((classes[state] for state in states), key=STATE_CLASSES.index)
        names = thorough if class_ == "racy" else hurried
        worst = [known[state] for state in states if classes[state] == class_]
        writers = _frames(names, library, (site for its in worst for site in its.writers))
        sites, holders = _sites(worst), _holders(states, known)
        guards = set.intersection(*(its.guards or set() for its in worst))
        first, writing = states[0], {m for state in states for m in known[state].modules}
        in_python = names.in_python(first.place)
        library = in_python.file if in_python else library
        shared = SharedState(
            symbol,
            library or names.frame(sites[0]).library,
            _frames(names, library, sites) if symbol != UNNAMED else (),
            class_,
            in_python.memory if in_python else _memory(first),
            names.variable(first.place) if first.is_heap and first.place else None,
            _with_own_line(
                _lines(names, library, sites) or _lines(names, library, _sites(holders)),
                [frame for state in states for frame in racy.get(state, ())],
            ),
            writers,
            min(
                (symbols[g] for g in guards if isinstance(g, State) and g in symbols), default=None
            ),
            _when(worst + holders, modules),
        )
        described.update(dict.fromkeys(states, shared))
        touched[symbol] = tuple(sorted({*touched.get(symbol, ()), *writing}))
    named = (replace(its, symbol=symbols[state]) for state, its in evidence.items())
    return Described(described, tuple(named), touched)


def _memory(state: State) -> Literal["heap", "environment", "global"]:
    return "heap" if state.is_heap else "environment" if state.stands_for else "global"


def _is_shared(names: Names, state: State, known: Known) -> bool:
    """Whether to report the state. An object that only one thread reaches is left out. So are the
    thousands of globals that Python's imports merely define, unless unlocked conflicts are open."""
    if in_python := names.in_python(state.place):
        if in_python.memory == "file" and not (known.readers and len(known.threads) > 1):
            return bool(known.readers and known.writers and known.untried)
        is_only_defined = known.guards is not None and not known.is_written_later
        if is_only_defined and not known.bare_untried:
            return False
    is_an_object = state.is_heap or (in_python and not known.untried)
    return bool(known.writers or known.is_lock) and (not is_an_object or len(known.threads) > 1)


def _symbols(names: Names, classes: Mapping[State, StateClass]) -> dict[State, str]:
    """A name for each state. Adjacent globals with no symbol and the same class share one."""
    symbols = {state: names.state(state) for state in classes}
    nameless = sorted(
        (state.place, state)
        for state in classes
        if state.place and not state.is_heap and not names.has_symbol(state.place)
    )
    for (before, left), (place, right) in pairwise(nameless):
        is_next = place.library == before.library and place.offset - before.offset <= 8
        if is_next and classes[left] == classes[right]:
            symbols[right] = symbols[left]
    return symbols


def _ordered(names: Names, library: str, sites: Iterable[Site]) -> list[Site]:
    """Sort the sites, those in the state's own ``library`` first, as reports show only a few."""

    def order(site: Site) -> tuple[bool, str, str]:
        frame = names.frame(site)
        return frame.library != library, frame.function, frame.location or ""

    return sorted(set(sites), key=order)


def _sites(known: Iterable[Known]) -> list[Site]:
    return [site for its in known for site in (*its.writers, *its.readers)]


def _lines(names: Names, library: str, sites: Iterable[Site]) -> tuple[str, ...]:
    """The sites' source lines as ``file:line``, grouped by file and ascending within each."""
    by_file: defaultdict[str, set[int]] = defaultdict(set)
    for location in filter(None, map(names.line, _ordered(names, library, sites))):
        file, _, line = location.rpartition(":")
        by_file[file].add(int(line))
    return tuple(f"{file}:{line}" for file, lines in by_file.items() for line in sorted(lines))


def _with_own_line(lines: tuple[str, ...], stack: Sequence[Frame]) -> tuple[str, ...]:
    """If none of ``lines`` is in the user's source, prepend the stack's first line that is."""
    line = next((each.location for each in stack if is_users_line(each.location)), None)
    return (line, *lines) if line and not any(map(is_users_line, lines)) else lines


def _frames(names: Names, library: str, sites: Iterable[Site]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names.frame(s).function for s in _ordered(names, library, sites)))


def _holders(states: Sequence[State], known: Mapping[State, Known]) -> list[Known]:
    """The globals that point to these heap objects. Replacing an object counts as writing it."""
    holders = (state._replace(is_heap=False) for state in states if state.is_heap)
    return [known[holder] for holder in holders if holder in known]


def _when(
    known: Sequence[Known], modules: int
) -> Literal["every-compile", "some-compiles", "first-use"]:
    repeating = {module for its in known for module in its.repeat_modules}
    if not repeating:
        is_at_first = any(its.is_written_alone for its in known)
        is_later = any(its.is_written_late for its in known)
        return "first-use" if is_at_first and not is_later else "some-compiles"
    return "every-compile" if len(repeating) >= modules else "some-compiles"


def path_at_fault(names: Names, run: Sequence[Access], state: Hashable) -> str | None:
    """The first file of the group ``state`` that one compile changed and the other used.

    In a deadlock, say, there is none, and the first that was used stands for the group.
    """
    ours = [each for each in run if each.state == state and each.site.operation]
    changed = {(each.location, each.party) for each in ours if each.changes}
    shared = (a for a in ours if any((a.location, p) in changed for p in (1, 2) if p != a.party))
    return next(filter(None, (names.path(each.location) for each in (*shared, *ours))), None)
