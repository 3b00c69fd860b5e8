"""Collapses thousands of faults into a few findings, each with one example."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ptxstress.bundles.bundle import Case
from ptxstress.model.conclusion import Cause, Diagnosis
from ptxstress.model.evidence import History
from ptxstress.model.faults import DRIFT_KIND, MACHINE_KINDS
from ptxstress.model.results import DRIFT, Finding
from ptxstress.model.settings import MODES
from ptxstress.model.words import count, join
from ptxstress.prose.faults import words
from ptxstress.ptx import changes, diff, names
from ptxstress.stress.record import Record
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import Runner, Subject
from ptxstress.trials.tally import Example, Tally

_HUNKS = 3
_CHANGES = 3
_NAMED = 4
_CIRCUMSTANCES: dict[Cause, str] = {
    "flaky": "it also fails now and then as the first compile of a process",
    "unrepeatable": "it failed with no concurrency, but earlier compiles are no proven cause",
    "despite-lock": "it also fails under a lock, though not on one thread",
    "between-processes": "it fails only in processes mode, where no memory is shared",
    "not-repeated": "seen only under threads, and it did not come back in new processes",
    "too-rare": "seen only under threads, though too seldom for the controls to prove a race",
}
_NEEDS_OVERLAP: tuple[Cause, ...] = ("race", "not-repeated", "too-rare", "between-processes")


def of_observation(runner: Runner, seen: Observation, summary: str) -> Finding:
    """A finding that shows ``seen`` as its example: an error, unless it is only drift."""
    subject = runner.subjects[seen.module]
    notes = [seen.message] if seen.message else []
    if subject.module.passes and seen.failed:
        notes.append(f"the example was optimised with {subject.module.passes} first")
    hunks = []
    if seen.output is not None:
        hunks = diff.hunks(subject.ptx, seen.output, _HUNKS, runner.ignore_names)
    if seen.output is not None and seen.outcome == "different":
        described = changes.describe(subject.ptx, seen.output, runner.ignore_names)
        notes += [change.message for change in described][:_CHANGES]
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


def of_sighting(example: Example) -> Case:
    """A case for a failure that has just been seen, before any follow-up."""
    seen = example.observation
    return Case(Finding(seen.kind, "error", words(seen.kind), 1), seen, example.trial, example.job)


def while_tracing(runner: Runner, seen: Observation) -> Finding:
    """A finding for a failure that only tracing saw, and that proved no race."""
    summary = f"{words(seen.kind)} while tracing"
    if seen.kind in MACHINE_KINDS:  # no module is to blame
        return Finding(seen.kind, "error", summary, 1, notes=tuple(filter(None, [seen.message])))
    return of_observation(runner, seen, summary)


def of_extra_files(paths: Collection[str]) -> Iterator[Finding]:
    if paths:
        files = join(sorted(paths), _NAMED)
        summary = f"some runs also wrote {files}: valid, but with no baseline to compare"
        yield Finding("extra-file", "warning", summary, len(paths))


def of_thread_counts(runner: Runner, outputs: Mapping[int, str]) -> Iterator[Finding]:
    """A warning that shows how the first of these modules' outputs differs from its baseline."""
    if not outputs:
        return
    paths = tuple(runner.subjects[module].module.path for module in outputs)
    module, ptx = next(iter(outputs.items()))
    summary = (
        f"the PTX of {join(sorted(paths), _NAMED)} is not the serial one, even when no "
        "two threads run at once, so that difference is no race"
    )
    hunks = tuple(diff.hunks(runner.subjects[module].ptx, ptx, _HUNKS, runner.ignore_names))
    yield Finding(
        "thread-count", "warning", summary, len(paths), paths[0], modules=paths, hunks=hunks
    )


def of_diagnosis(record: Record, diagnosis: Diagnosis) -> Case:
    """One finding for one cause, under its commonest kind of failure."""
    runner, cause = record.runner, diagnosis.cause
    counts = _counts(record.of(*MODES, in_process=diagnosis.in_process), diagnosis)
    counts = counts or _counts(record.of(in_process=diagnosis.in_process), diagnosis)
    kind, *others = sorted(counts, key=lambda kind: (kind == "hung", -counts[kind].total(), kind))
    # Prefer a repeat as the bundle's trial, since it was designed to bring the failure back.
    sources = [
        tally
        for setups in (("sequence", "repeat"), ("alone", "sequence-alone"), MODES, ())
        for condition, tally in record.tallies.items()
        if (not setups or condition.setup in setups)
        and condition.in_process == diagnosis.in_process
        and not (cause == "nondeterministic" and condition.setup == "repeat")
        and kind in _counts(tally, diagnosis)
    ]
    example = _best_example(runner.subjects, sources[0], kind, _counts(sources[0], diagnosis)[kind])
    case = _case(runner, example, words(kind), counts[kind], sources[0])
    everywhere = _counts(whole := record.of(in_process=diagnosis.in_process), diagnosis)
    modules = sorted({module for each in everywhere.values() for module in each})
    further = [
        _best_example(runner.subjects, whole, other, everywhere[other]).observation
        for other in dict.fromkeys([*others, *sorted(everywhere.keys() - {kind})])
    ]
    also = (_also(runner, seen, counts.get(seen.kind) or everywhere[seen.kind]) for seen in further)
    finding = replace(
        case.finding,
        count=sum(each.total() for each in counts.values()),
        modules=_paths(runner.subjects, modules),
        notes=(*case.finding.notes, *also),
    )
    pattern = _pattern(runner, example) if cause in ("leak", "nondeterministic") else None
    kept = (e for e in sources[0].examples.values() if e.observation.fault in diagnosis.faults)
    if pattern and not all(_pattern(runner, other) for other in kept):
        pattern = None
    if pattern:
        finding = replace(
            finding, notes=("only the names of visible symbols differ", *finding.notes)
        )
    if cause == "leak":
        summary = _leak(runner.subjects, record.histories.get(kind), example, diagnosis)
        notes = (finding.summary, *finding.notes)
        finding = replace(finding, kind="state-leak", summary=summary, notes=notes)
    elif cause == "nondeterministic":
        summary = (
            f"the output of {join(finding.modules, _NAMED)} varies even between fresh processes"
        )
        finding = replace(finding, kind="nondeterministic", severity="warning", summary=summary)
    return replace(
        case,
        finding=finding,
        kinds=frozenset(counts),
        needs_overlap=cause in _NEEDS_OVERLAP,
        circumstance=_CIRCUMSTANCES.get(cause),
        names=pattern,
        others=tuple(further),
    )


def _also(runner: Runner, seen: Observation, counts: Counter[int]) -> str:
    """``also valid but different PTX in 3 compiles of 1 module: a store is missing``"""
    summary = f"also {_summary(runner.subjects, words(seen.kind), counts)}"
    if seen.outcome != "different" or seen.output is None:
        return summary
    described = changes.describe(runner.subjects[seen.module].ptx, seen.output, runner.ignore_names)
    return ": ".join([summary, *(change.message for change in described[:1])])


def _pattern(runner: Runner, example: Example) -> str | None:
    """A pattern for ``--ignore-names``, if the example differs from its baseline only in names."""
    seen = example.observation
    if seen.output is None:
        return None
    return names.suggest(runner.subjects[seen.module].ptx, seen.output, runner.ignore_names)


def _counts(tally: Tally, diagnosis: Diagnosis) -> dict[str, Counter[int]]:
    """For each of the diagnosis's kinds in this tally, how often each module had it."""
    counts: dict[str, Counter[int]] = {}
    for (module, kind), example in tally.examples.items():
        if example.observation.fault in diagnosis.faults:
            counts.setdefault(kind, Counter())[module] = tally.faults[module, kind]
    return counts


def of_drift(record: Record) -> Iterator[Case]:
    """One warning for all outputs that were only renumbered or reordered."""
    everything = record.of(*MODES, in_process=False)
    if counts := everything.failing(DRIFT_KIND):
        serial = record.of("serial", in_process=False)
        source = serial if serial.failing(DRIFT_KIND) else everything
        example = _best_example(record.runner.subjects, source, DRIFT_KIND, counts)
        sorts = [sort for sort in DRIFT if everything.outcomes[sort]]
        case = _case(record.runner, example, f"drift ({join(sorts)} output)", counts, source)
        when = ", even serially" if source is serial else ""
        note = f"valid, but other bytes{when}: this defeats caches and reproducible builds"
        yield replace(case, finding=replace(case.finding, notes=(note,)))


def _case(runner: Runner, example: Example, what: str, counts: Counter[int], source: Tally) -> Case:
    seen, subjects = example.observation, runner.subjects
    # A crash is attributed to the oldest compile in flight, which need not be the culprit.
    features = common_features(subjects, counts) if len(seen.in_flight) < 2 else ()
    paths, summary = _paths(subjects, sorted(counts)), _summary(subjects, what, counts)
    if features and len(paths) > 1:
        summary += f", all with {join(features)}"
    finding = of_observation(runner, seen, summary)
    finding = replace(finding, count=counts.total(), modules=paths, features=features)
    if len(in_flight := _paths(subjects, seen.in_flight)) > 1:
        finding = replace(finding, notes=(*finding.notes, f"in flight: {join(in_flight, _NAMED)}"))
    return Case(finding, seen, example.trial, example.job, *rate(source, example))


def rate(source: Tally, example: Example) -> tuple[int, int]:
    """The (failures, total) of the example's kind, in batches, or compiles if there are none."""
    kind = example.observation.kind
    if example.trial.batch is None:
        return source.failing(kind).total(), source.total
    runs = source.as_runs()
    return runs.showing([fault for fault in runs.faults if fault.kind == kind]), runs.total


def _summary(subjects: tuple[Subject, ...], what: str, counts: Counter[int]) -> str:
    modules = count(len(_paths(subjects, counts)), "module")
    return f"{what} in {count(counts.total(), 'compile')} of {modules}"


def common_features(subjects: tuple[Subject, ...], affected: Collection[int]) -> tuple[str, ...]:
    """Up to two features that all affected modules have and the fewest other modules do."""
    shared = frozenset.intersection(*(subjects[module].features for module in affected))
    paths = _paths(subjects, affected)
    others = [subject for subject in subjects if subject.module.path not in paths]
    spread = {name: sum(name in other.features for other in others) for name in sorted(shared)}
    rarest = min(spread.values(), default=0)
    if rarest >= len(others):
        return ()
    return tuple(name for name in spread if spread[name] == rarest)[:2]


def _best_example(
    subjects: tuple[Subject, ...], tally: Tally, kind: str, modules: Collection[int]
) -> Example:
    """The example from the smallest of the user's modules, or else from the smallest probe."""

    def rank(module: int) -> tuple[bool, bool, int]:
        subject = subjects[module]
        return subject.module.probe, bool(subject.module.passes), len(subject.baseline)

    return tally.examples[min((m for m in modules if (m, kind) in tally.examples), key=rank), kind]


def _leak(
    subjects: tuple[Subject, ...], history: History | None, example: Example, diagnosis: Diagnosis
) -> str:
    target = subjects[example.observation.module].module.path
    verb = "changes" if example.observation.outcome == "different" else "breaks"
    if example.trial.in_reverse:
        return (
            f"the order of the jobs, or a thread that ends early for lack of one, {verb} {target}, "
            "even when they run one at a time; a lock will not help"
        )
    if diagnosis.blames_baseline:
        return (
            f"{target} comes out differently as the first compile of a process than after any other"
        )
    if history is None:
        earlier = "other modules"
    elif len(history.earlier) <= _NAMED:
        earlier = ", ".join(subjects[module].module.path for module in history.earlier)
    else:
        bound = "" if history.is_minimal else "at most "
        some = join(_paths(subjects, history.earlier), _NAMED)
        earlier = f"{bound}{len(history.earlier):,} times from {some}"
    return f"compiling {earlier} and then {target} {verb} {target}; a lock will not help"


def _paths(subjects: tuple[Subject, ...], modules: Collection[int]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(subjects[module].module.path for module in modules))
