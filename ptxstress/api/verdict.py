"""The verdict, as a pure function of what was measured."""

from collections.abc import Iterator
from dataclasses import dataclass

from ptxstress.model.results import Verdict
from ptxstress.model.words import count, join
from ptxstress.trials.diagnosis import Cause
from ptxstress.trials.plan import ENOUGH_OVERLAP
from ptxstress.worker.machine import MEMORY_VARIABLE

_DOUBTS: dict[Cause, str] = {
    "machine": "A worker ran out of memory or was killed. Run again with fewer --threads, "
    f"or allow more memory in {MEMORY_VARIABLE}.",
    "flaky": "Compiles fail now and then even alone in a fresh process, so a race cannot be told "
    "from that. Mend or leave out the modules named.",
    "unrepeatable": "A compile failed with no concurrency, and it did not happen again. "
    "Raise --compiles or --time to catch it more often.",
    "despite-lock": "Compiles fail on threads even under the lock. Look at what lies outside it, "
    "such as parsing, or at state that belongs to one thread.",
    "between-processes": "Compiles fail in separate processes. Look for something that they share "
    "outside memory, such as a temporary file.",
    "one-process": "One process of threads failed throughout, and new ones did not. That is a race "
    "in one-time set-up, or a compiler that varies by process. Run again, and keep a lock "
    "meanwhile.",
    "too-rare": "Compiles failed under threads, but the controls are too short to rule out other "
    "causes. Raise --compiles or --time, and keep a lock meanwhile.",
}


@dataclass(frozen=True)
class Facts:
    causes: frozenset[Cause] = frozenset()
    """The cause of each failure under stress."""
    forced: bool = False
    """A forced schedule failed, while the same pair in sequence passed."""
    failed_traced: bool = False
    """A traced compile failed or was killed, and nothing else explains it."""
    interrupted: bool = False
    overlapped: int = 0
    never_overlapped: tuple[str, ...] = ()
    probes_missed: bool = False
    """The probes were on, yet no baseline holds an indirect call."""
    stressed: bool = True
    """False for ``locate``, where a complete schedule search stands in for overlap."""
    search_gap: str | None = None
    """Why the schedule search was not complete."""


def decide(facts: Facts) -> tuple[Verdict, tuple[str, ...]]:
    """The verdict and, for an inconclusive one, what to change."""
    if "leak" in facts.causes:
        return "state-leak", ()
    if "race" in facts.causes or facts.forced:
        return "lock-needed", ()
    doubts = tuple(_doubts(facts))
    return ("inconclusive" if doubts else "no-race-found"), doubts


def shortfall(tested: int, asked: int) -> tuple[str, ...]:
    """What to say when the budget did not reach the highest thread count."""
    if tested >= asked:
        return ()
    return (
        f"The budget was too small to test {asked:,} threads, so this holds for {tested:,}. "
        "Raise --compiles or --time.",
    )


def _doubts(facts: Facts) -> Iterator[str]:
    if facts.interrupted:
        yield "The run was interrupted, so these results are partial."
        return
    yield from (doubt for cause, doubt in _DOUBTS.items() if cause in facts.causes)
    if facts.failed_traced:
        yield (
            "Tracing, which finds the races too rare for stress, met a failure that it could not "
            "put down to a thread switch. Run again, or pass --no-audit to rely on stress alone."
        )
    if facts.probes_missed:
        yield (
            "No baseline holds an indirect call, so the known race could not show. "
            "Add a module with one, or pass --no-probes if your modules never have any."
        )
    if not facts.stressed:
        if facts.search_gap:
            yield (
                f"The schedule search is not complete: {facts.search_gap}. "
                "Raise --time if it ran out, or else use ptxstress run."
            )
    elif not facts.overlapped:
        yield (
            "No two compiles overlapped, so nothing was tested. Use --mode threads with "
            "--threads 2 or more, and check that no lock keeps the compiles apart."
        )
    elif facts.overlapped < ENOUGH_OVERLAP:
        yield (
            f"Only {count(facts.overlapped, 'compile')} overlapped, and a verdict takes "
            f"{ENOUGH_OVERLAP}. Raise --compiles or --time."
        )
    elif facts.never_overlapped:
        yield (
            f"No compile of {join(facts.never_overlapped, 4)} overlapped another. "
            "Raise --compiles or --time."
        )
