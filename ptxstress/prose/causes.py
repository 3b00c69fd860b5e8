"""Joins what stress saw with what tracing proved, and keeps measured apart from inferred."""

from dataclasses import replace

from ptxstress.locate.search import Located, Race
from ptxstress.model.results import Finding
from ptxstress.model.shared_state import SharedState
from ptxstress.model.words import count, join
from ptxstress.prose import graph as links
from ptxstress.trials.findings import CIRCUMSTANCES, Case, of_observation, words
from ptxstress.trials.runner import Subject

_SUSPECTS = 3


def explain(
    subjects: tuple[Subject, ...], cases: list[Case], located: Located
) -> tuple[list[Case], str]:
    """Return the cases, with one for each racy variable, and the graph as DOT.

    A stress finding is merged into the case of the variable whose forced schedule fails in the
    same way. One that no schedule matches gets a ranked list of suspects.
    """
    stressed = {case.finding.kind: case for case in cases if case.needs_overlap}
    findings = {kind: case.finding for kind, case in stressed.items()}
    graph = links.build(subjects, findings, located.shared_state, located.touched)
    explained = []
    unclaimed = dict(stressed)
    for race in located.races:
        variable = "variable", race.state.symbol
        label = "forced" if race.at_fault else "switched at"
        graph.add_edge(("finding", race.observation.kind), variable, label=label)
        broken = "module", subjects[race.observation.module].module.path
        graph.add_edge(("finding", race.observation.kind), broken, label="fails")
        claimed = [kind for kind in unclaimed if _has_cause(graph, kind, race, located)]
        for kind in claimed:
            if kind != race.observation.kind:
                graph.add_edge(("finding", kind), variable, label="same modules", inferred=True)
        explained.append(_merge(subjects, race, [unclaimed.pop(kind) for kind in claimed]))
    explained += [_with_suspects(graph, case, located) for case in unclaimed.values()]
    explained += [case for case in cases if not case.needs_overlap]
    explained += [Case(finding) for finding in _unsynchronised(located.shared_state)]
    return explained, links.to_dot(graph)


def _has_cause(graph: links.Graph, kind: str, race: Race, located: Located) -> bool:
    """The same failure as the schedule's, or another in the same sort of modules."""
    if kind == race.observation.kind:
        return True
    if any(other.observation.kind == kind for other in located.races):
        return False
    finding, same_kind = ("finding", kind), ("finding", race.observation.kind)
    modules = links.neighbours(graph, finding, "module")
    return modules <= links.neighbours(graph, same_kind, "module")


def _merge(subjects: tuple[Subject, ...], race: Race, cases: list[Case]) -> Case:
    seen, symbol = race.observation, race.state.symbol
    proof = f"{race.broken:,} of {count(race.tried, 'forced schedule')} on it broke the output"
    cause = f"{symbol}, accessed by {join(race.state.accessors, 4)}; {proof}"
    if not race.at_fault:
        cause = (
            "no traced global, so look at state on the heap (inferred); "
            f"a switch forced at {symbol}, not itself shown at fault, broke the output"
        )
    if not cases:
        summary = f"{words(seen.kind)} when a thread switch is forced at {symbol}"
        finding = replace(of_observation(subjects, seen, summary), count=race.broken)
        main = Case(finding, seen, needs_overlap=True)
    else:
        main, *others = sorted(cases, key=lambda case: case.finding.kind != seen.kind)
        cause += " in the same way (inferred: that the failures under stress have this cause)"
        modules = dict.fromkeys(path for case in cases for path in case.finding.modules)
        notes = (note for note in main.finding.notes if note != CIRCUMSTANCES["too-rare"])
        finding = replace(
            main.finding,
            count=sum(case.finding.count for case in cases),
            modules=tuple(modules),
            notes=(*notes, *(f"also {case.finding.summary}" for case in others)),
        )
    interleaving = race.interleaving if race.at_fault else None
    finding = replace(finding, cause=cause, interleaving=interleaving)
    return replace(main, finding=finding, schedule=race.schedule)


def _with_suspects(graph: links.Graph, case: Case, located: Located) -> Case:
    finding = "finding", case.finding.kind
    exposed = [state for state in located.shared_state if state.class_ not in ("guarded", "lock")]
    exposed.sort(
        key=lambda state: (
            state.class_ == "atomic",
            -links.affinity(graph, finding, ("variable", state.symbol)),
        )
    )
    suspects = [state.symbol for state in exposed[:_SUSPECTS]]
    for symbol in suspects:
        graph.add_edge(finding, ("variable", symbol), label="suspect", inferred=True)
    if suspects:
        cause = f"not proved; suspects, likeliest first (inferred): {', '.join(suspects)}"
    elif located.audit.status == "complete":
        cause = "not found: no traced global is unguarded, so look at state on the heap (inferred)"
    else:
        return case
    return replace(case, finding=replace(case.finding, cause=cause))


def _unsynchronised(states: tuple[SharedState, ...]) -> list[Finding]:
    symbols = [state.symbol for state in states if state.class_ == "unsynchronised"]
    if not symbols:
        return []
    summary = (
        f"compiles read or write {join(symbols, 4)} with no lock or atomic, "
        "though no forced schedule broke an output"
    )
    return [Finding("unsynchronised", "warning", summary, len(symbols))]
