"""Finds out whether a user's function really compiles what it is given.

A function that answers from a cache, or ignores its input, looks thread-safe even if its compiler
is not. So one process compiles a decoy module, and then a few modules several times: with a unique
comment (*salted*), and as they are. A repeat that takes a tenth of the time came from a cache. If
tracing works, ``explore.caches`` decides that from the recording instead.

The same process then compiles every module twice more, to see which generated names count up, and
whether a cache answers only some of the modules.
"""

import logging
import statistics
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from ptxstress.compilers.registry import abilities
from ptxstress.inputs.modules import probes
from ptxstress.model.module import Module, is_bitcode
from ptxstress.model.trial import Step, Trial
from ptxstress.ptx import counters
from ptxstress.ptx.baseline import Baseline
from ptxstress.trials.baseline import despite_forks
from ptxstress.trials.execute import Done, Workload, execute
from ptxstress.trials.preflight import first_use
from ptxstress.trials.runner import Runner, Subject
from ptxstress.worker.stress import Compiled

_MODULES = 3
"""How many modules of each sort (text or not) are timed, to outvote one delayed compile."""
_SLOW_SECONDS = 0.5
"""Scheduling delays are far below a tenth of this, so one timing of such a compile is enough."""
_SLOW_MODULES = 2
"""How many slow modules are timed. One is too few, as its time may include the set-up."""
_FASTER = 10
"""Warm code and data make a compile two or three times faster, and a cache hundreds of times."""
_NOISE_SECONDS = 2.5e-4
_LOOKS = 3
_MOST_COUNTED = 100
_log = logging.getLogger(__name__)


def with_inputs_checked(runner: Runner) -> Runner:
    """For user code, return a runner updated with its caches, name counters and libraries."""
    if not abilities(runner.toolchain).is_users_code:
        return runner
    runner.progress("looking for a cache", 0, None)
    toolchain, output = first_use(runner.toolchain, runner.options, runner.subjects[0].module)
    runner = despite_forks(runner.on(runner.subjects, toolchain), output)
    check = _Check(runner)
    return runner.on(_checked(runner, check), counters=check.counters)


def _checked(runner: Runner, check: "_Check") -> tuple[Subject, ...]:
    """The runner's subjects, salted where that leaves the PTX alone, and each with its source."""
    subjects = runner.subjects
    if check.ignores_input():
        return tuple(replace(subject, source="constant") for subject in subjects)
    salts = check.takes_salt()
    # A delay on a busy machine can fake a cache or hide one, but does not come every time.
    for _ in range(_LOOKS - 1):
        if check.is_quick or any(check.caches(salts)):
            check.look_again()
    defeats_salt, has_cache = check.caches(salts)
    _log.info("input check: salted %s, a cache %s, despite salt %s", salts, has_cache, defeats_salt)
    some = set() if has_cache else check.some_cached()
    result = []
    for subject in subjects:
        salted = salts and _is_text(subject.module)
        is_cached = defeats_salt if salted else has_cache or subject.module.path in some
        module = replace(subject.module, salted=salted)
        result.append(replace(subject, module=module, source="cache" if is_cached else "compile"))
    return tuple(result)


def cached_among(costs: Mapping[int, tuple[float, float]], noise: float = 0) -> set[int]:
    """The modules that a cache answers, where it leaves others to the compiler.

    ``costs`` has each module's first compile and its repeat. A module with a set-up of its own also
    gets much cheaper, so a hit must cost less than half of any other module's repeat too.
    """
    cheaper = {module for module, (first, repeat) in costs.items() if first > _FASTER * repeat}
    least = min((costs[module][1] for module in costs.keys() - cheaper), default=0)
    return {module for module in cheaper if 2 * costs[module][1] + noise < least}


def _is_text(module: Module) -> bool:
    return module.is_ir and not is_bitcode(module.data)


class _Check:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        by_time = sorted(runner.subjects, key=lambda subject: subject.seconds)
        self.is_quick = by_time[0].seconds < _SLOW_SECONDS
        most = _MODULES if self.is_quick else _SLOW_MODULES
        self._texts = [subject for subject in by_time if _is_text(subject.module)][:most]
        self._others = [subject for subject in by_time if not _is_text(subject.module)][:most]
        decoy = probes()[0] if by_time[0].module.is_ir else Module("", b"", is_ir=False)
        self._modules = [replace(decoy, data=decoy.data + b"\n")]
        self._jobs: dict[tuple[str, str], int] = {}
        for name in ("first", "salted", "plain", "again"):
            for subject in self._texts + self._others:
                is_salted = name in ("first", "salted")
                if _is_text(subject.module) or not is_salted:
                    self._jobs[name, subject.module.path] = len(self._modules)
                    self._modules.append(replace(subject.module, salted=is_salted))
        self._counted = by_time[:_MOST_COUNTED] + by_time[_MOST_COUNTED:][-_MODULES:]
        self._all = [*self._modules, *(each.module for each in self._counted * 2)]
        found = self._compile(self._all)
        self._reports = {job: each for job, each in found.items() if job < len(self._modules)}
        self._later = {job - len(self._modules): each.output for job, each in found.items()}
        self.counters = self._counters()
        self._names = (*runner.ignore_names, *self.counters)
        self._seconds = {job: each.end - each.start for job, each in found.items()}

    def _compile(self, modules: Sequence[Module]) -> dict[int, Compiled]:
        """Compile ``modules`` in order. Return the reports that have an output, by index."""
        runner, count = self._runner, len(modules)
        patience = max(map(runner.patience, range(len(runner.subjects))))
        workload = Workload(
            runner.toolchain, runner.options, tuple(modules), (None,) * count, (patience,) * count
        )
        trial = Trial((tuple(map(Step, range(count))),), count)
        with closing(execute(workload, trial)) as events:
            reports = (event.report for event in events if isinstance(event, Done))
            return {report.job: report for report in reports if report.output}

    def _counters(self) -> tuple[str, ...]:
        """Patterns for the numbers in names that go up from one serial compile to the next."""
        found: list[str] = []
        for job, subject in enumerate(self._counted):
            outputs = (
                subject.baseline,
                self._later.get(job),
                self._later.get(job + len(self._counted)),
            )
            texts = [each.decode(errors="replace") for each in outputs if each]
            if len(set(texts)) == len(outputs):
                found += counters.of(texts, (*self._runner.ignore_names, *found))
        return tuple(found)

    def look_again(self, at_all: bool = False) -> None:
        for job, report in self._compile(self._all if at_all else self._modules).items():
            if job in self._seconds:
                self._seconds[job] = min(self._seconds[job], report.end - report.start)

    def _is_same(self, one: int, other: int) -> bool:
        if one not in self._reports or other not in self._reports:
            return False
        old, new = ((self._reports[n].output or b"").decode(errors="replace") for n in (one, other))
        return Baseline(old, self._names).classify(new) != "different"

    def ignores_input(self) -> bool:
        jobs = {self._modules[job].data.strip(): job for job in self._reports}
        outputs = {self._reports[job].output for job in jobs.values()}
        first, *rest = jobs.values() or [0]
        is_constant = len(outputs) == 1 or (
            not self._names and all(self._is_same(first, job) for job in rest)
        )
        return bool(rest) and is_constant

    def takes_salt(self) -> bool:
        """Whether salting leaves the PTX the same. It does not if names hash the input, say."""
        paths = [subject.module.path for subject in self._texts]
        return any(self._is_same(self._jobs["salted", p], self._jobs["plain", p]) for p in paths)

    def caches(self, salts: bool) -> tuple[bool, bool]:
        """Return whether a cache answers salted repeats, and whether one answers plain repeats."""
        texts, others = self._texts, self._others
        # Unless the decoy was compiled, the first module has paid for the lazy set-up.
        is_warm = 0 in self._reports
        defeats_salt = self._is_faster(texts if is_warm else texts[1:], "first", "salted")
        unsalted = others if is_warm or texts else others[1:] or others
        has_cache = (
            defeats_salt
            or self._is_faster(texts, "salted", "again")
            or self._is_faster(unsalted, "plain", "again")
            or (not salts and self._is_faster(texts[not is_warm :], "plain", "again"))
        )
        return defeats_salt, has_cache

    def some_cached(self) -> set[str]:
        """The paths of the modules in a cache that keeps only some, such as the large ones."""
        for _ in range(_LOOKS - 1):
            if self._some_cached():
                self.look_again(at_all=True)
        return {self._counted[number].module.path for number in self._some_cached()}

    def _some_cached(self) -> set[int]:
        costs, seconds = {}, self._seconds
        for number, subject in enumerate(self._counted):
            job = len(self._modules) + number
            first = self._jobs.get(("plain", subject.module.path), job)
            if first in seconds and (repeat := job + len(self._counted)) in seconds:
                # The quickest module runs first, so it may have paid for the lazy set-up.
                costs[number] = seconds[first] if number else 0, seconds[repeat]
        return cached_among(costs, _NOISE_SECONDS)

    def _is_faster(self, subjects: Sequence[Subject], before: str, after: str) -> bool:
        pairs = [
            (self._seconds[one], self._seconds[other])
            for subject in subjects
            if (one := self._jobs[before, subject.module.path]) in self._seconds
            and (other := self._jobs[after, subject.module.path]) in self._seconds
        ]
        votes = [old > _FASTER * new and old > new + _NOISE_SECONDS for old, new in pairs]
        return bool(votes) and bool(statistics.median_low(votes))
