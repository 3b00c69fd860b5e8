"""Matches failures under stress with the races that the search proved, and marks inferences."""

from collections.abc import Iterator
from dataclasses import replace

from ptxstress.bundles.bundle import Case
from ptxstress.explore.located import Located, Race
from ptxstress.findings import graph as links
from ptxstress.findings.examples import of_observation
from ptxstress.model.results import Finding
from ptxstress.model.schedule import Schedule
from ptxstress.model.shared_state import SharedState
from ptxstress.model.words import count, join
from ptxstress.prose.faults import words
from ptxstress.prose.state import describe, is_locked, name
from ptxstress.trials.runner import Runner

_SUSPECTS = 3
_NAMED = 4
_LONG_HISTORY = 10


def explain(runner: Runner, cases: list[Case], located: Located) -> tuple[list[Case], str]:
    """Return the cases, with one for each race, and the graph of causes as DOT.

    A failure under stress is assigned to the race whose schedule fails in the same way, or else to
    the first race, since one race can corrupt, crash or hang. With no race, it gets ranked
    suspects.
    """
    subjects, races = runner.subjects, located.races
    stressed = [case for case in cases if case.needs_overlap]
    findings = {case.finding.kind: case.finding for case in stressed}
    graph = links.build(subjects, findings, located.shared_state, located.touched)
    explained = [] if races else [_with_suspects(graph, case, located) for case in stressed]
    for race in races:
        finding, variable = ("finding", race.observation.kind), ("variable", race.state.symbol)
        graph.add_edge(finding, variable, "forced")
        graph.add_edge(finding, ("module", subjects[race.observation.module].module.path), "fails")
        claimed = [case for case in stressed if _likeliest(case, races) is race]
        for kind in {case.finding.kind for case in claimed} - {race.observation.kind}:
            graph.add_edge(("finding", kind), variable, "same run", inferred=True)
        explained.append(_merge(runner, race, claimed))
    explained += [case for case in cases if not case.needs_overlap]
    explained += [Case(finding) for finding in _unsynchronised(located.shared_state)]
    return explained, graph.to_dot()


def _likeliest(case: Case, races: tuple[Race, ...]) -> Race:
    return next((race for race in races if race.observation.kind in case.kinds), races[0])


def cause_of(race: Race) -> str:
    """The state at fault and the functions that access it, in words."""
    return "; and ".join(map(_with_accessors, (race.state, *race.others)))


def _with_accessors(state: SharedState) -> str:
    if state.memory == "heap":
        return describe(state)
    if not state.is_named:
        return f"{state.symbol}, in use when a thread is switched at {join(state.locations)}"
    places = f" ({join(state.locations, _NAMED)})" if state.locations else ""
    return f"{state.symbol}, accessed by {join(state.accessors, _NAMED)}{places}"


def _circumstances(one: Schedule) -> Iterator[str]:
    """What a schedule needs besides switches between two compiles."""
    if one.crowd:
        yield f"with {len(one.compiles)} compiles under way at once"
    if one.holds_first_thread:
        yield "by holding up the program's first thread, which is thread A"
    if one.latest_start:
        yield f"with the clock moved on by {count(round(one.latest_start / 1000), 'second')}"
    if one.skip:
        yield f"with a count moved on as if by about {count(one.skip.compiles, 'compile')}"
    elif len(one.warm_up) >= _LONG_HISTORY:
        yield f"after {count(len(one.warm_up), 'compile')} in the same process"
    if one.buffers_stores:
        yield "by letting a read overtake its thread's earlier write, with no fence between them"


def _merge(runner: Runner, race: Race, cases: list[Case]) -> Case:
    seen, symbol = race.observation, name(race.state)
    repeats = race.suspect.repeats
    broken = repeats.showing(repeats.faults)
    harm = seen.outcome if seen.outcome in ("crashed", "hung") else "broke the output"
    proof = f"a forced schedule on it {harm} in {broken:,} of {count(repeats.total, 'run')}"
    cause = ", ".join([f"{cause_of(race)}; {proof}", *_circumstances(race.schedule)])
    if not cases:
        switch = "switch between processes" if race.schedule.in_processes else "thread switch"
        summary = f"{words(seen.kind)} when a {switch} is forced at {symbol}"
        finding = replace(of_observation(runner, seen, summary), count=broken)
        main = Case(finding, seen, needs_overlap=True)
    else:
        main, *others = sorted(cases, key=lambda case: seen.kind not in case.kinds)
        failures = [each for case in (main, *others) for each in (case.observation, *case.others)]
        kinds = {each.kind: each for each in reversed([*failures, seen]) if each}
        kinds.pop(main.observation.kind if main.observation else "", None)
        main = replace(main, others=tuple(kinds.values()))
        how = "in the same way" if seen.kind in main.kinds else f"with {words(seen.kind)}"
        cause += f", {how} (inferred: that the failures under stress have this cause)"
        paths = [path for case in cases for path in case.finding.modules]
        finding = replace(
            main.finding,
            count=sum(case.finding.count for case in cases),
            modules=tuple(dict.fromkeys([*paths, runner.subjects[seen.module].module.path])),
            notes=(*main.finding.notes, *(f"also {case.finding.summary}" for case in others)),
        )
    finding = replace(finding, cause=cause, interleaving=race.interleaving)
    return replace(main, finding=finding, schedule=race.schedule, circumstance=None)


def _with_suspects(graph: links.Graph, case: Case, located: Located) -> Case:
    finding = "finding", case.finding.kind
    written = (state for state in located.shared_state if state.class_ != "lock")
    exposed = [state for state in written if state.class_ != "guarded" or not is_locked(state)]
    exposed.sort(
        key=lambda state: (
            state.class_ in ("atomic", "guarded") or is_locked(state),
            -graph.affinity(finding, ("variable", state.symbol)),
        )
    )
    suspects = [state.symbol for state in exposed[:_SUSPECTS]]
    for symbol in suspects:
        graph.add_edge(finding, ("variable", symbol), "suspect", inferred=True)
    if suspects:
        cause = f"not proved; suspects, likeliest first (inferred): {', '.join(suspects)}"
    elif located.audit.status == "complete":
        cause = (
            "not found: no traced state is unguarded, so look at what tracing does not see, "
            "such as a server (inferred)"
        )
    else:
        return case
    return replace(case, finding=replace(case.finding, cause=cause))


def _unsynchronised(states: tuple[SharedState, ...]) -> list[Finding]:
    symbols = [name(state) for state in states if state.class_ == "unsynchronised"]
    if not symbols:
        return []
    summary = (
        f"compiles read or write {join(symbols, _NAMED)} with no lock or atomic instruction, "
        "though no forced schedule there broke an output"
    )
    return [Finding("unsynchronised", "warning", summary, len(symbols))]
