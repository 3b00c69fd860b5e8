"""What the trials of a hazard showed, in words. ``paths`` has the path of each module."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from ptxstress.judgement.hazards import HazardAnswer, HazardEvidence, failures
from ptxstress.model.faults import MACHINE_KINDS, Fault, Runs
from ptxstress.model.trial import Trial
from ptxstress.model.words import count, join
from ptxstress.prose.faults import words

_NAMED = 3


def reason(paths: Sequence[str], found: HazardAnswer, evidence: HazardEvidence) -> str | None:
    """Explain why the trials could neither find the hazard nor rule it out."""
    risky, control = evidence.risky, evidence.control
    match found:
        case "machine":
            kinds = {fault.kind for fault in (*risky.faults, *control.faults)}
            return f"{words(min(kinds & set(MACHINE_KINDS)))}, which says nothing of the compiler"
        case "masked":
            return (
                "the control fails without the hazard, which would mask it: "
                f"{_told(paths, control)}; `ptxstress run` says why"
            )
        case "too-rare":
            return f"too rare to put down to the hazard: {_told(paths, risky)}"
        case "ended-early":
            return "the trials ended early"
        case "little-overlap":
            overlapped = count(evidence.overlapped or 0, "compile")
            return f"only {overlapped} overlapped; give it more --threads"
    return None


def _told(paths: Sequence[str], runs: Runs) -> str:
    """Describe the failures of these runs, and name their modules."""
    modules = sorted({fault.module for fault in failures(runs) if fault.module is not None})
    named = join([paths[module] for module in modules], _NAMED) if modules else ""
    return counted(runs, failures(runs)) + (named and f", with {named}")


def by_kind(runs: Runs, faults: Collection[Fault]) -> Counter[str]:
    """For each kind among ``faults``, how many runs showed it."""
    kinds = sorted({fault.kind for fault in faults})
    return +Counter({k: runs.showing([f for f in faults if f.kind == k]) for k in kinds})


def counted(runs: Runs, faults: Collection[Fault]) -> str:
    """``a crash in 5 and a hang in 1 of 8 processes``."""
    parts = [f"{words(kind)} in {number:,}" for kind, number in by_kind(runs, faults).most_common()]
    return f"{join(parts)} of {count(runs.total, 'process')}"


def circumstances(control: Runs, trial: Trial) -> Iterator[str]:
    first = trial.round(0)[0]
    if first.llvm_options:
        yield f"an earlier compile set {join(first.llvm_options)}"
    if first.stall:
        yield f"one thread was held {count(first.stall, 'instruction')} into the initialisers"
    if failures(control):
        yield f"the control fails too, but not like this: {counted(control, failures(control))}"
