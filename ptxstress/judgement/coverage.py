"""Is a clean run long enough to mean something, for each of the user's modules?

Only compiles that could have shown a race count: they overlapped another, no cache answered them,
and their output could be compared. The probes add to the chance of finding a race, and never to
the evidence against one.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

from ptxstress.judgement.causes import varying
from ptxstress.judgement.statistics import (
    ENOUGH_OVERLAP,
    ENOUGH_OVERLAP_EACH,
    FIRST_USES,
    upper_bound,
)
from ptxstress.model.conclusion import Bound, Doubt, Need
from ptxstress.model.evidence import Condition, Evidence, Sample
from ptxstress.model.module import Threaded, own_or_probes

TIME_FOR_TRACING = 0.45
TIME_FOR_THREADS = 0.7
"""The fractions of ``--time`` by which tracing, and then ``threads``, must have ended. The rest is
kept for controls."""
_MARGIN = 1.15
"""A factor on each estimate, so that the advised budget does not fall just short."""


class Coverage:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        modules = evidence.modules
        self._varying = varying(evidence)
        self._incomparable = varying(evidence, in_process=True)
        if "serial" in evidence.impossible:  # a program compiles each file only once in a process
            self._incomparable = self._varying
        self._blind = self._incomparable | {n for n, each in enumerate(modules) if each.is_cached}
        self._by_path: defaultdict[str, list[int]] = defaultdict(list)
        for number, module in enumerate(modules):
            self._by_path[module.path].append(number)
        self._own = list(dict.fromkeys(module.path for module in own_or_probes(modules)))
        self._samples = list(map(self._on_threads, range(len(modules))))
        self.threaded = {path: self._sum(numbers) for path, numbers in self._by_path.items()}
        self.traced = frozenset(
            path for path, numbers in self._by_path.items() if all(map(self._is_traced, numbers))
        )
        # A trace stands in for stress only if it saw all of the compiler.
        is_partial = evidence.trace.has_unwatched_parts
        self._untraced = [path for path in self._own if is_partial or path not in self.traced]
        totals = [(c, t) for c, t in evidence.totals.items() if c.setup == "threads"]
        self.peak = max((total.peak for _, total in totals), default=0)
        self._seconds = sum(total.seconds for _, total in totals)
        totals = [(c, t) for c, t in totals if c.workers > 1]  # ``--threads`` may include 1
        ways = {m in self._varying for path in self._own for m in self._by_path[path]} or {False}
        self._runs = {way: sum(t.runs for c, t in totals if c.in_process == way) for way in ways}
        """The number of processes, by whether outputs were compared within their process."""
        self._processes = min(self._runs.values())
        seconds = sum(total.seconds for _, total in totals)
        self.busy_cores = sum(total.cpu_seconds for _, total in totals) / (seconds or 1)

    def _is_traced(self, module: int) -> bool:
        is_seen = module not in self._varying and module not in self._blind
        return self._evidence.modules[module].is_traced and is_seen

    def _on_threads(self, module: int) -> Sample:
        samples = [
            (c, s)
            for c, s in self._evidence.modules[module].samples.items()
            if c.setup == "threads"
        ]
        counted = (s for c, s in samples if c.in_process == (module in self._varying))
        return Sample(
            sum(sample.compiles for _, sample in samples),
            0 if module in self._blind else sum(sample.overlapped for sample in counted),
            sum(sample.processes for _, sample in samples),
        )

    def _sum(self, modules: list[int]) -> Threaded:
        """Add up a file's variants. They may share processes, so the larger such count is used."""
        samples = [self._samples[module] for module in modules]
        return Threaded(
            sum(sample.compiles for sample in samples),
            sum(sample.overlapped for sample in samples),
            max(sample.processes for sample in samples),
        )

    def bound(self) -> Bound | None:
        """The failure-rate bound of the least overlapped module, preferring an untraced one.

        A file's variants are not added up, since a race in the optimiser shows in only one of them.
        """
        if not self.peak:
            return None
        variants = (each for path in self._untraced or self._own for each in self._by_path[path])
        module = min(variants, key=lambda module: self._samples[module].overlapped)
        path, overlapped = self._evidence.modules[module].path, self._samples[module].overlapped
        return Bound(path, overlapped, upper_bound(overlapped), len(self._by_path[path]) > 1)

    def optimiser(self) -> tuple[str | None, tuple[str, ...]]:
        """The default pipeline, if it was tested, and the user's modules it was not tested on."""
        modules = self._evidence.modules
        ran = {
            path: module
            for path in self._own
            for module in self._by_path[path]
            if modules[module].passes
            and (self._is_traced(module) or self._samples[module].overlapped)
        }
        passes = next((modules[module].passes for module in ran.values()), None)
        return passes, tuple(path for path in self._own if path not in ran) if passes else ()

    def _lacking(self) -> dict[int, int]:
        """How many overlapped compiles each module still needs.

        If the total would still be under ENOUGH_OVERLAP, the fastest module makes up the rest.
        """
        paths = [path for path in self._untraced if self._blind.isdisjoint(self._by_path[path])]
        lacks = {p: max(0, ENOUGH_OVERLAP_EACH - self.threaded[p].overlapped) for p in paths}
        rest = ENOUGH_OVERLAP - self._total() - sum(lacks.values())
        if paths and rest > 0:
            modules = self._evidence.modules
            lacks[min(paths, key=lambda path: modules[self._by_path[path][0]].seconds)] += rest
        lacking = {
            module: max(math.ceil(lack / len(self._by_path[path])), self._short_by(module))
            for path, lack in lacks.items()
            for module in self._by_path[path]
        }
        return {module: lack for module, lack in lacking.items() if lack > 0}

    def _share(self, module: int) -> int:
        """The overlapped compiles that one variant of a file needs, so that none is starved."""
        return ENOUGH_OVERLAP_EACH // len(self._by_path[self._evidence.modules[module].path])

    def _short_by(self, module: int) -> int:
        return self._share(module) - self._samples[module].overlapped

    def _total(self) -> int:
        return sum(self.threaded[path].overlapped for path in self._own)

    def _cost(self, lacking: dict[int, int]) -> tuple[float, float]:
        """Estimate the seconds and compiles that ``threads`` needs to supply ``lacking``."""
        modules = self._evidence.modules
        samples = list(self._evidence.samples("threads"))
        work = sum(modules[module].seconds * sample.compiles for module, sample in samples)
        pace = self._seconds / work if work and self._seconds else 1.0
        compiles = sum(sample.compiles for _, sample in samples)
        overlapped = sum(sample.overlapped for _, sample in samples)
        effort = compiles / overlapped if overlapped else 1.0
        seconds = pace * sum(modules[module].seconds * lack for module, lack in lacking.items())
        first_uses = max(0, FIRST_USES - self._processes) * self._evidence.threads
        lightest = min(module.seconds for module in modules)
        return (
            max(effort * seconds, pace * lightest * first_uses),
            max(effort * sum(lacking.values()), first_uses),
        )

    def needs(self) -> Iterator[Need]:
        evidence = self._evidence
        if evidence.threads < 2 or evidence.ignores_input or not evidence.modules:
            return
        compared = {module for module, _ in evidence.samples("serial", in_process=True)}
        if self._varying - compared:
            yield Need(Condition("serial", 1, in_process=True), frozenset(self._varying - compared))
        lacking = self._lacking()
        seen = frozenset(m for p in self._own for m in self._by_path[p]) - self._blind
        for in_process in (True, False):
            ours = frozenset(m for m in seen if (m in self._varying) == in_process)
            lacks = {module: lack for module, lack in lacking.items() if module in ours}
            is_short = self._untraced and self._runs.get(in_process, 0) < FIRST_USES
            is_few = self.peak < evidence.threads and not in_process
            condition = Condition("threads", evidence.threads, in_process=in_process)
            if ours and (lacks or is_few or is_short):
                yield Need(condition, ours, overlapped=lacks, seconds=self._cost(lacks)[0])

    def doubts(self) -> Iterator[Doubt]:
        evidence = self._evidence
        if evidence.ignores_input:
            yield Doubt("ignores-input")
            return
        if evidence.writes_real_files:
            yield Doubt("real-files")
        if evidence.changed_by_threads:
            yield Doubt("changed-by-threads", evidence.changed_by_threads)
        if evidence.full_cache:
            yield Doubt("full-cache", (evidence.full_cache,))
        elif paths := self._own_among({n for n, m in enumerate(evidence.modules) if m.is_cached}):
            yield Doubt("cached", paths)
        if paths := self._own_among(self._incomparable):
            yield Doubt("incomparable", paths)
        if evidence.has_probes and not any(m.has_indirect_call for m in evidence.modules):
            yield Doubt("no-indirect-call")
        needed = evidence.trace.seconds_needed
        seconds = needed and _MARGIN * needed / (TIME_FOR_TRACING if evidence.is_stressed else 1)
        seconds = seconds and seconds + evidence.baseline_seconds
        states = (state for state in evidence.trace.states if state.untried_with_no_lock)
        if symbols := tuple(dict.fromkeys(state.symbol for state in states)):
            yield Doubt("open-state", symbols, seconds=seconds)
        elif evidence.is_stressed:
            yield from self._of_stress()
        elif evidence.trace.status != "complete":
            yield Doubt("search-gap", seconds=seconds)
        elif evidence.trace.has_unwatched_parts:
            yield Doubt("unwatched")
        elif paths := tuple(p for p in self._untraced if p not in self._own_among(self._blind)):
            yield Doubt("incomparable", paths)

    def _own_among(self, modules: set[int]) -> tuple[str, ...]:
        return tuple(path for path in self._own if not modules.isdisjoint(self._by_path[path]))

    def _of_stress(self) -> Iterator[Doubt]:
        evidence, lacking = self._evidence, self._lacking()
        compiles = sum(each.compiles for each in self.threaded.values())
        if evidence.threads < 2:
            yield Doubt("no-threads")
            return
        seconds, more = self._cost(lacking)
        seconds = (
            evidence.baseline_seconds + _MARGIN * (self._seconds + seconds)
        ) / TIME_FOR_THREADS
        budget = math.ceil(_MARGIN * (compiles + more))
        paths = sorted(self._own_among(set(lacking)), key=lambda p: self.threaded[p].overlapped)
        weak = tuple(p for p in paths if self.threaded[p].overlapped < ENOUGH_OVERLAP_EACH)
        if evidence.abilities.is_program and not self._untraced:
            return  # the search has overlapped the program's jobs, even if stress did not
        if not compiles:
            yield Doubt("no-time", seconds=seconds)
        elif self.peak < 2:
            yield Doubt("no-overlap", have=compiles)
        elif lacking and self._total() < ENOUGH_OVERLAP:
            yield Doubt("few-overlapped", (), self._total(), ENOUGH_OVERLAP, seconds, budget)
        elif weak:
            have = self.threaded[weak[0]].overlapped
            yield Doubt("few-overlapped-each", weak, have, ENOUGH_OVERLAP_EACH, seconds, budget)
        elif lacking:
            module = max(lacking, key=self._short_by)
            counts = self._samples[module].overlapped, self._share(module)
            yield Doubt("few-overlapped-variant", tuple(paths), *counts, seconds, budget)
        elif self._untraced and not self._own_among(self._blind) and self._processes < FIRST_USES:
            yield Doubt("few-processes", (), self._processes, FIRST_USES, seconds, budget)
