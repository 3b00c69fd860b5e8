"""Collapses thousands of faults into a few findings, each with one example."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

from ptxstress.model.faults import DRIFT_KIND
from ptxstress.model.results import Finding
from ptxstress.model.shared_state import Schedule
from ptxstress.model.trial import Trial
from ptxstress.model.words import count, join
from ptxstress.ptx import changes, diff
from ptxstress.trials.classifier import Observation
from ptxstress.trials.diagnosis import Diagnosis
from ptxstress.trials.history import History
from ptxstress.trials.runner import Subject
from ptxstress.trials.tally import Example, Tally

_HUNKS = 3
_CHANGES = 3
_NAMED = 4
_WORDS = {
    "different": "valid but different PTX",
    "invalid-ptx": "invalid PTX",
    "rejected": "the module was rejected",
    "crashed": "a crash",
    "hung": "a hang",
    "stderr-flood": "a flood of stderr",
    "out-of-memory": "memory ran out",
    "killed": "the worker was killed",
}
CIRCUMSTANCES = {
    "flaky": "it also fails now and then as the first compile of a process",
    "unrepeatable": "it failed with no concurrency, but repeating the same compiles did not",
    "despite-lock": "it also fails under a lock, though not on one thread",
    "between-processes": "it fails only in processes mode, where no memory is shared",
    "one-process": "it filled one process of threads, but did not come again in new ones",
    "too-rare": "seen only under threads, though too seldom for the controls alone to prove a race",
}


@dataclass(frozen=True)
class Case:
    """A finding, with what it takes to repeat it."""

    finding: Finding
    observation: Observation | None = None
    trial: Trial | None = None
    job: int = 0
    failures: int = 0
    compiles: int = 0
    """The trial showed this fault ``failures`` times in ``compiles``."""
    schedule: Schedule | None = None
    needs_overlap: bool = False
    """It was seen only where compiles overlapped."""


def words(kind: str) -> str:
    """A kind of failure as the subject of a sentence."""
    return _WORDS.get(kind, kind.replace("-", " "))


def of_observation(subjects: tuple[Subject, ...], seen: Observation, summary: str) -> Finding:
    """A finding that shows ``seen`` as its example: an error, unless it is only drift."""
    subject = subjects[seen.module]
    notes = [seen.message] if seen.message else []
    if len(seen.in_flight) > 1:
        notes.append(f"in flight: {_some_of(subjects, list(dict.fromkeys(seen.in_flight)))}")
    hunks = []
    if seen.output is not None:
        hunks = diff.hunks(subject.ptx, seen.output, _HUNKS)
    if seen.output is not None and seen.outcome == "different":
        notes += [change.message for change in changes.describe(subject.ptx, seen.output)][
            :_CHANGES
        ]
    return Finding(
        seen.kind,
        "error" if seen.failed else "warning",
        summary,
        1,
        subject.module.path,
        modules=(subject.module.path,),
        diagnostics=seen.diagnostics,
        hunks=tuple(hunks),
        notes=tuple(notes),
        backtraces=seen.backtraces,
    )


def of_diagnosis(subjects: tuple[Subject, ...], diagnosis: Diagnosis) -> Case:
    kind, counts, history = diagnosis.kind, diagnosis.counts, diagnosis.history
    example = history.example if history else _best_example(subjects, diagnosis.tally, kind, counts)
    case = _case(subjects, example, words(kind), counts, diagnosis.tally)
    finding = case.finding
    if diagnosis.cause == "leak":
        summary = f"{_sequence(subjects, history, example)}; a lock will not help"
        finding = replace(finding, kind="state-leak", summary=summary)
        finding = replace(finding, notes=(case.finding.summary, *finding.notes))
        if history:
            case = replace(case, failures=history.failures, compiles=history.processes)
    elif diagnosis.cause == "nondeterministic":
        summary = (
            f"the output of {_some_of(subjects, list(counts))} varies even between fresh processes"
        )
        finding = replace(finding, kind="nondeterministic", severity="warning", summary=summary)
    elif circumstance := CIRCUMSTANCES.get(diagnosis.cause):
        finding = replace(finding, notes=(*finding.notes, circumstance))
    return replace(case, finding=finding, needs_overlap=diagnosis.cause in ("race", "too-rare"))


def of_drift(subjects: tuple[Subject, ...], everything: Tally, serial: Tally) -> Case | None:
    """One warning for all outputs that were only renumbered or reordered."""
    if not (counts := everything.failing(DRIFT_KIND)):
        return None
    source = serial if serial.failing(DRIFT_KIND) else everything
    example = _best_example(subjects, source, DRIFT_KIND, counts)
    sorts = [sort for sort in ("renumbered", "reordered") if everything.outcomes[sort]]
    case = _case(subjects, example, f"drift ({join(sorts)} output)", counts, source)
    when = ", even serially" if source is serial else ""
    note = f"valid, but other bytes{when}: this defeats caches and reproducible builds"
    return replace(case, finding=replace(case.finding, notes=(note,)))


def _case(
    subjects: tuple[Subject, ...], example: Example, what: str, counts: Counter[int], source: Tally
) -> Case:
    seen = example.observation
    # A crash is put down to the oldest compile in flight, which need not be the culprit.
    features = common_features(subjects, counts) if len(seen.in_flight) < 2 else ()
    summary = f"{what} in {count(counts.total(), 'compile')} of {count(len(counts), 'module')}"
    if features and len(counts) > 1:
        summary += f", all with {join(features)}"
    finding = replace(
        of_observation(subjects, seen, summary),
        count=counts.total(),
        modules=tuple(subjects[module].module.path for module in sorted(counts)),
        features=features,
    )
    failures = source.failing(seen.kind).total()
    return Case(finding, seen, example.trial, example.job, failures, source.total)


def common_features(subjects: tuple[Subject, ...], affected: Collection[int]) -> tuple[str, ...]:
    """The features of all affected modules that are rarest among the others: at most two."""
    shared = frozenset.intersection(*(subjects[module].features for module in affected))
    others = [subject for module, subject in enumerate(subjects) if module not in affected]
    spread = {name: sum(name in other.features for other in others) for name in sorted(shared)}
    rarest = min(spread.values(), default=0)
    if rarest >= len(others):
        return ()
    return tuple(name for name in spread if spread[name] == rarest)[:2]


def _best_example(
    subjects: tuple[Subject, ...], tally: Tally, kind: str, modules: Collection[int]
) -> Example:
    """The example from the smallest of the user's modules, or else from the smallest probe."""
    best = min(
        (module for module in modules if (module, kind) in tally.examples),
        key=lambda module: (subjects[module].module.probe, len(subjects[module].baseline)),
    )
    return tally.examples[best, kind]


def _sequence(subjects: tuple[Subject, ...], history: History | None, example: Example) -> str:
    target = subjects[example.observation.module].module.path
    verb = "changes" if example.observation.outcome == "different" else "breaks"
    if history is None:
        return f"compiling other modules and then {target} {verb} {target}"
    if len(history.earlier) <= _NAMED:
        earlier = ", ".join(subjects[module].module.path for module in history.earlier)
    else:
        names = _some_of(subjects, list(dict.fromkeys(history.earlier)))
        bound = "" if history.minimal else "at most "
        earlier = f"{bound}{len(history.earlier):,} times from {names}"
    return f"compiling {earlier} and then {target} {verb} {target}"


def _some_of(subjects: tuple[Subject, ...], modules: list[int]) -> str:
    return join([subjects[module].module.path for module in modules], _NAMED)
