"""Classifies the result of each compile as exactly one ``Outcome``."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from ptxstress.model.backtraces import Backtrace, Traceback
from ptxstress.model.diagnostics import Diagnostic, errors
from ptxstress.model.faults import DRIFT_KIND, Fault
from ptxstress.model.results import DRIFT, FAILURES, Outcome
from ptxstress.ptx.baseline import Baseline
from ptxstress.trials.checker import Checker
from ptxstress.worker.death import Death

_ERRORS_KEPT = 3
_REMEMBERED = 32
_Class = tuple[Outcome, str, tuple[Diagnostic, ...]]
_DEATHS: dict[str, tuple[Outcome, str]] = {
    "crash": ("crashed", "crashed"),
    "timeout": ("hung", "hung"),
    "flood": ("hung", "stderr-flood"),
    "memory": ("crashed", "out-of-memory"),
    "killed": ("crashed", "killed"),
}


@dataclass(frozen=True)
class Observation:
    """One compile and its classified result."""

    module: int
    outcome: Outcome
    kind: str
    """The sort of fault, such as ``unknown-prototype``; else the outcome, or ``drift``."""
    output: str | None = field(default=None, repr=False)
    diagnostics: tuple[Diagnostic, ...] = ()
    message: str | None = None
    """Why the compile was rejected, or how its worker died."""
    stderr: str = ""
    in_flight: tuple[int, ...] = ()
    """The modules that were being compiled when the worker died."""
    backtraces: tuple[Backtrace, ...] = ()

    @property
    def failed(self) -> bool:
        return self.outcome in FAILURES

    @property
    def fault(self) -> Fault:
        return Fault(self.kind, None if self.in_flight else self.module)

    def with_details(self, traceback: Traceback | None, stderr: str) -> "Observation":
        """A copy with the traceback and stderr of a compile that failed without crashing."""
        if traceback is None:
            return replace(self, stderr=stderr)
        backtraces = (traceback.frames,) if traceback.frames else ()
        return replace(self, stderr=stderr + traceback.text, backtraces=backtraces)


def of_refusal(module: int, message: str) -> Observation:
    return Observation(module, "rejected", "rejected", message=message)


def of_death(death: Death, in_flight: tuple[int, ...]) -> Observation:
    """The observation for a worker that died while it compiled ``in_flight``, the oldest first."""
    outcome, kind = _DEATHS[death.cause]
    return Observation(
        in_flight[0],
        outcome,
        kind,
        None,
        (),
        death.explanation,
        death.stderr,
        in_flight,
        death.backtraces,
    )


class Classifier:
    """Compares outputs with their validated baselines, and validates only those that differ."""

    def __init__(
        self,
        baselines: list[str],
        failed: list[set[str]],
        checker: Checker,
        ignore_names: tuple[str, ...],
    ) -> None:
        """``failed`` names, for each baseline, the validators that it does not pass itself."""
        self._baselines = [Baseline(text, ignore_names) for text in baselines]
        self._failed, self._ignore_names = failed, ignore_names
        self._process: Hashable = None
        self._firsts: dict[int, Baseline] = {}
        self._checker = checker
        self._rejected: set[tuple[int, str]] = set()
        self._remembered: list[dict[int, _Class]] = [{} for _ in baselines]

    def observe(self, module: int, output: bytes) -> Observation:
        text = output.decode(errors="replace")
        remembered = self._remembered[module]  # while it is empty, hashing would be wasted
        if not (known := remembered and remembered.get(hash(text))):
            known = self._classify(module, text)
            if known[0] != "renumbered":  # renumbered outputs seldom repeat
                if len(remembered) >= _REMEMBERED:
                    remembered.clear()
                remembered[hash(text)] = known
        return Observation(module, known[0], known[1], text, known[2])

    def begin_trial(self) -> None:
        """Forget which errors the JIT has confirmed, since each trial needs its own examples."""
        self._rejected.clear()

    def has_met(self, module: int, process: Hashable) -> bool:
        """Whether ``within`` has an earlier output with which to compare this module's next."""
        return process == self._process and module in self._firsts

    def within(self, seen: Observation, process: Hashable) -> Observation:
        """Classify ``seen`` again, against its module's first valid output in the same process."""
        if seen.failed and seen.outcome != "different":
            return seen
        if process != self._process:
            self._process, self._firsts = process, {}
        text = self._baselines[seen.module].text if seen.output is None else seen.output
        first = self._firsts.setdefault(seen.module, Baseline(text, self._ignore_names))
        outcome = first.classify(text)
        return Observation(seen.module, outcome, _kind(outcome), text)

    def _classify(self, module: int, text: str) -> _Class:
        outcome = self._baselines[module].classify(text)
        if outcome != "different":
            return outcome, _kind(outcome), ()
        found = self._new_errors(module, self._checker.check_static(text))
        # The JIT is slow, so it is skipped if this module has had this static error before.
        if not found or (module, found[0].kind) not in self._rejected:
            self._rejected.update((module, first.kind) for first in found[:1])
            found += self._new_errors(module, self._checker.check_native(text))
        if not found:
            return "different", "different", ()
        return "invalid", found[0].kind, _first_of_each(found)

    def _new_errors(self, module: int, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
        return [
            found for found in errors(diagnostics) if found.validator not in self._failed[module]
        ]


def _kind(outcome: Outcome) -> str:
    return DRIFT_KIND if outcome in DRIFT else outcome


def _first_of_each(diagnostics: list[Diagnostic]) -> tuple[Diagnostic, ...]:
    """The first few errors of each validator: a badly broken output has thousands."""
    seen: Counter[str] = Counter()
    kept = []
    for diagnostic in diagnostics:
        seen[diagnostic.validator] += 1
        if seen[diagnostic.validator] <= _ERRORS_KEPT:
            kept.append(diagnostic)
    return tuple(kept)
