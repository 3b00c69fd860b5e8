"""Assigns a cause to every failure, and asks for the trials that distinguish the causes.

Failures without concurrency are examined first, since they can look like a race. Does the module
fail even alone, and if not, do earlier compiles cause the failure? A remaining failure is a race if
it needs threads and some cure removes it. ``weigh`` answers each of these questions.
"""

from collections.abc import Collection

from ptxstress.judgement.statistics import ALONE_PROCESSES, MOST_ALONE
from ptxstress.judgement.weighing import Weighing, varies_alone, weigh
from ptxstress.model.conclusion import Cause, Diagnosis, Need
from ptxstress.model.evidence import Condition, Evidence, Setup
from ptxstress.model.faults import MACHINE_KINDS, Fault, Runs
from ptxstress.model.settings import LockScope

_ALONE: tuple[Setup, ...] = ("alone", "sequence-alone")
ONE_THREAD: tuple[Setup, ...] = ("serial", "one-thread", "sequence", "one-process")
_THREADED: tuple[Setup, ...] = ("threads", "repeat", "first-use")
_LOCKED: tuple[Setup, ...] = ("locked", "stock", "emit", "compile")


def varying(evidence: Evidence, in_process: bool = False) -> set[int]:
    """The modules that vary without threads: between processes, or within one if ``in_process``."""
    setups = ONE_THREAD if in_process else _ALONE
    runs = Runs.of([_faults(evidence, setups, in_process)])
    return {module for module in range(len(evidence.modules)) if varies_alone(runs, module)}


def _faults(evidence: Evidence, setups: Collection[Setup], in_process: bool) -> set[Fault]:
    samples = evidence.samples(*setups, in_process=in_process)
    return {failures.fault for _, sample in samples for failures in sample.failures}


class Causes:
    """Diagnoses the failures from one kind of comparison: with baselines, or within a process.

    ``_left`` holds the faults that have no cause yet, and ``_calm`` those seen without concurrency.
    """

    def __init__(self, evidence: Evidence, in_process: bool) -> None:
        self._evidence, self._in_process = evidence, in_process
        self._left = self._seen()
        self._calm = self._seen(*_ALONE, *ONE_THREAD)
        self.needs: list[Need] = []
        self.diagnoses: list[Diagnosis] = []
        self._diagnose()

    def _diagnose(self) -> None:
        for kind in sorted(MACHINE_KINDS):
            self._take(Diagnosis("machine", self._left_of(kind), self._in_process))
        noise = {Fault("different", m) for m in varying(self._evidence, self._in_process)}
        if self._in_process:
            self._left -= noise  # already reported by the comparison with the baselines
        else:
            self._take(Diagnosis("nondeterministic", frozenset(noise)))
            self._ask_alone(has_noise=bool(noise))
        leaks = {kind for kind in _kinds(self._seen(*ONE_THREAD) & self._left) if self._leaks(kind)}
        unexplained = _kinds(self._calm & self._left) - leaks
        if self._evidence.abilities.is_program:  # a serial run cannot test the order of jobs
            unexplained |= leaks
        suspects = self._seen(*_THREADED, *_LOCKED) & self._left - self._calm
        if suspects := {fault for fault in suspects if fault.kind not in unexplained}:
            self._weigh_race(suspects, leaks)
        for kind in sorted(leaks):
            self._take_leak(kind)
        if suspects := self._left - self._calm:
            self._weigh_processes(suspects)
        for kind in sorted(_kinds(self._left)):
            faults = self._left_of(kind)
            cause: Cause = "between-processes"
            if faults & self._calm:
                cause = "flaky" if faults & self._seen(*_ALONE) else "unrepeatable"
            self._take(Diagnosis(cause, faults, self._in_process))

    def _ask_alone(self, has_noise: bool) -> None:
        """Ask to compile a module alone if its kind of failure was also seen without threads.

        A control ends at the first module that varies by itself. The others that differ on one
        thread probably do so too, only seldom, so they are then compiled alone many more times.
        """
        kinds = _kinds(self._seen(*ONE_THREAD, "processes")) - set(MACHINE_KINDS)
        tried = {module: sample.compiles for module, sample in self._evidence.samples("alone")}
        faults = {fault for fault in self._seen() if fault.kind in kinds}
        if modules := self._modules(faults) - tried.keys():
            self._ask(Need(Condition("alone"), modules, frozenset(faults), ALONE_PROCESSES))
        elif has_noise and (differing := self._left_of("different") & self._calm):
            modules = self._modules(differing)
            if (more := MOST_ALONE - min(tried.get(module, 0) for module in modules)) > 0:
                self._ask(Need(Condition("alone"), modules, differing, more))

    def _leaks(self, kind: str) -> bool:
        """Whether this kind of failure is shown to need earlier compiles and nothing else."""
        alone = self._seen(*_ALONE)
        if self._in_process or self._left_of(kind) & alone:
            return False
        suspects = self._left_of(kind) & self._calm
        repeat, control = Condition("sequence", kind=kind), Condition("sequence-alone", kind=kind)
        return self._weigh(suspects, repeat, control, alone).answer == "real"

    def _take_leak(self, kind: str) -> None:
        history = self._evidence.histories.get(kind)
        # The baseline can only be the wrong one if the later outputs are valid.
        blames_baseline = bool(history and history.any_will_do and kind == "different")
        self._take(Diagnosis("leak", self._left_of(kind), blames_baseline=blames_baseline))

    def _weigh_race(self, suspects: set[Fault], leaks: set[str]) -> None:
        repeat = self._condition("repeat")
        weighing = self._weigh(suspects, repeat, self._condition("one-thread"), self._calm)
        ours = {fault for fault in suspects if fault.kind not in leaks}
        scope = None
        cause: Cause = "too-rare" if self._evidence.runs(repeat).showing(ours) else "not-repeated"
        if weighing.answer == "real":
            ours |= weighing.faults
            cause, scope = self._cure(weighing.faults)
        if cause == "race" and scope and self._seen("processes") & self._left - self._calm:
            self._weigh_processes(self._seen("processes", "in-processes") & self._left - self._calm)
        # Failures of the same kinds between processes may have the same cause: a shared file.
        ours |= {fault for fault in self._left if fault.kind in _kinds(ours) - leaks}
        self._take(Diagnosis(cause, frozenset(ours), self._in_process, scope))

    def _weigh_processes(self, suspects: set[Fault]) -> None:
        """Test for a race between processes, unless a forced schedule has already proved one."""
        is_proved = any(each.cures.get("machine") for each in self._evidence.trace.suspects)
        suspects = {f for f in suspects if f.kind not in _kinds(self._calm & self._left)}
        if not suspects or is_proved or not self._seen("processes") & suspects:
            return
        repeat, control = Condition("in-processes"), Condition("one-process")
        if self._weigh(suspects, repeat, control, self._calm).answer == "real":
            self._take(Diagnosis("race", frozenset(suspects), lock_scope="machine"))

    def _cure(self, faults: frozenset[Fault]) -> tuple[Cause, LockScope | None]:
        """Try the locks, the narrowest first, and then whether one warm-up is enough."""
        if "compile" in self._evidence.impossible:
            return "race", "machine" if self._evidence.works_in_processes else None
        has_stages = self._evidence.abilities.has_stages
        locks: tuple[LockScope, ...] = ("emit", "compile") if has_stages else ("compile",)
        answers: dict[LockScope, bool | None] = {}
        for scope in locks:
            answers[scope] = self._is_cured(faults, scope, by_mode=scope == locks[0])
            if answers[scope]:
                break
        if self._can_trust_a_warm_up() and self._is_cured(faults, "first-use", by_mode=False):
            return "race", "first-use"
        if answers[scope]:
            return "race", scope
        return "too-rare" if answers[scope] is None else "despite-lock", None

    def _can_trust_a_warm_up(self) -> bool:
        """A warm-up that fills a cache can hide any race, so then a schedule must agree with it.
        Nor does it explain a kind of failure that has only ever come late in a process."""
        evidence, samples = self._evidence, self._evidence.samples(*_THREADED)
        failures = [f for _, each in samples for f in each.failures if f.fault in self._left]
        early = {f.fault.kind for f in failures if f.earliest <= 2 * evidence.threads}
        if any(f.fault.kind not in early for f in failures):
            return False
        has_a_cache = evidence.has_a_disk_cache or any(m.is_cached for m in evidence.modules)
        return not has_a_cache or any(s.cures.get("first-use") for s in evidence.trace.suspects)

    def _is_cured(self, faults: frozenset[Fault], scope: LockScope, by_mode: bool) -> bool | None:
        """Whether ``scope`` prevents the faults; None while that is undecided.

        ``by_mode`` says that ``locked`` mode holds this same lock, so its failures count too.
        """
        seen = self._seen(scope, "locked") if by_mode else self._seen(scope)
        if _kinds(seen - self._calm) & _kinds(faults):
            return False
        weighing = self._weigh(
            faults, self._condition("repeat"), self._condition(scope), self._calm
        )
        return weighing.answer == "real" or None

    def _weigh(
        self,
        suspects: Collection[Fault],
        repeat: Condition,
        control: Condition,
        excused: set[Fault],
    ) -> Weighing:
        evidence = self._evidence
        weighing = weigh(
            suspects,
            evidence.runs(repeat),
            evidence.runs(control),
            can_repeat=evidence.can_run(repeat),
            excused=excused,
        )
        faults = weighing.faults
        if weighing.answer == "needs-repeats":
            samples = evidence.samples(in_process=self._in_process)
            age = min(f.earliest for _, each in samples for f in each.failures if f.fault in faults)
            self._ask(Need(repeat, self._modules(faults), faults, age=age))
        elif weighing.answer == "needs-controls":
            self._ask(Need(control, self._modules(faults), faults, weighing.more))
        return weighing

    def _ask(self, need: Need) -> None:
        if self._evidence.can_run(need.condition):
            self.needs.append(need)

    def _condition(self, setup: Setup) -> Condition:
        return Condition(setup, in_process=self._in_process)

    def _seen(self, *setups: Setup) -> set[Fault]:
        return _faults(self._evidence, setups, self._in_process)

    def _modules(self, faults: Collection[Fault]) -> frozenset[int]:
        """The modules that had these faults. A death counts for the oldest compile in flight."""
        samples = self._evidence.samples(in_process=self._in_process)
        return frozenset(m for m, each in samples if any(f.fault in faults for f in each.failures))

    def _left_of(self, kind: str) -> frozenset[Fault]:
        return frozenset(fault for fault in self._left if fault.kind == kind)

    def _take(self, diagnosis: Diagnosis) -> None:
        if diagnosis.faults:
            self._left -= diagnosis.faults
            self.diagnoses.append(diagnosis)


def _kinds(faults: Collection[Fault]) -> set[str]:
    return {fault.kind for fault in faults}
