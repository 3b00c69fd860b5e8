"""Assigns jobs to Dask workers, and collects their results.

The client keeps the queue and gives each worker one job at a time. Left to itself, Dask would
fill every thread of the first worker, and could recompute a result that was already counted.
"""

import math
import shlex
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ptxstress.bundles.store import BundleStore
from ptxstress.cluster.link import Call, Link, SchedulerLost, connect, patience
from ptxstress.cluster.remote import Delivery, JobRunner, Site, describe
from ptxstress.inputs.veil import map_strings
from ptxstress.model.errors import PtxstressError
from ptxstress.model.job import Job
from ptxstress.model.progress import Progress
from ptxstress.model.results import Finding, Result
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.words import join

ATTEMPTS = 3
_TICK = 0.25
_PARTIAL_RESULT_SECONDS = 20.0
_SHARED_CORES = Finding(
    "shared-cores",
    "warning",
    "another job ran on the same cores, so the speeds are not reliable; "
    "start one Dask worker on each machine, or give each its own cores with taskset",
    1,
)

Rows = Iterator[tuple[int, Result]]


def run_on_cluster(
    jobs: Sequence[Job], scheduler: str, progress: Progress, runner: JobRunner
) -> Rows:
    """Yield each job's index and its result, once each, as the jobs finish.

    Raises PtxstressError if the cluster cannot start any job. Later trouble gives error rows. On
    Ctrl-C the running jobs are stopped and their partial results yielded, and then it is re-raised.
    """
    limit = patience()
    progress(f"connecting to {scheduler}", 0, None)
    with connect(scheduler) as link:
        dispatcher = _Dispatcher(link, jobs, runner, progress, limit)
        try:
            yield from dispatcher.run()
        except KeyboardInterrupt:
            yield from dispatcher.interrupt()
            raise


@dataclass
class _Attempt:
    number: int
    site: Site
    call: Call
    shared_cores: bool = False


class _Dispatcher:
    def __init__(
        self, link: Link, jobs: Sequence[Job], runner: JobRunner, progress: Progress, limit: float
    ) -> None:
        """``limit`` is how many seconds it waits for a worker."""
        self._link, self._jobs, self._runner, self._progress = link, jobs, runner, progress
        self._here = describe()
        self._waiting = deque(range(len(jobs)))
        self._losses: Counter[int] = Counter()
        self._started_any = False
        # Each worker that has been seen is in exactly one of these, under its address.
        self._greeting: dict[str, Call] = {}
        self._unfit: dict[str, str] = {}
        self._idle: dict[str, Site] = {}
        self._running: dict[str, _Attempt] = {}
        self._paused: dict[str, float] = {}
        """When each paused worker was first seen paused. Such a worker is treated as gone."""
        self._limit = limit

    def run(self) -> Rows:
        """Do every job, unless the cluster stays without a worker for too long."""
        try:
            yield from self._work()
        except SchedulerLost as lost:
            yield from self._give_up(str(lost))

    def _work(self) -> Rows:
        last_seen = time.monotonic()
        while self._waiting or self._running:
            yield from self._collect()
            yield from self._call_roll()
            self._hand_out()
            if self._running or self._idle or self._greeting:
                last_seen = time.monotonic()
            elif self._unfit:
                yield from self._give_up(next(iter(self._unfit.values())))
            elif time.monotonic() - last_seen > self._limit:
                problem = f"the cluster at {self._link.address} had no worker for {self._limit:g} s"
                problem += ", but for one that is paused, as for lack of memory" * bool(
                    self._paused
                )
                if not self._started_any:
                    raise PtxstressError(f"{problem}; start one with `dask worker`")
                yield from self._give_up(problem)
            self._show_progress()
            self._link.wait(_TICK)

    def interrupt(self) -> Rows:
        """Stop the running jobs, and yield what they had measured."""
        self._progress("stopping the remote jobs", 0, None)
        deadline = time.monotonic() + _PARTIAL_RESULT_SECONDS
        with suppress(SchedulerLost):
            self._link.interrupt([attempt.call for attempt in self._running.values()])
            while self._running and time.monotonic() < deadline:
                self._link.wait(_TICK)
                yield from self._collect()
                yield from self._call_roll()

    def _call_roll(self) -> Rows:
        """Greet the workers that have joined, and requeue the jobs of those that have left."""
        workers, now = self._link.workers(), time.monotonic()
        self._paused = {a: self._paused.get(a, now) for a in workers if not workers[a]}
        # A paused worker may still finish its running job, so wait for it up to the limit.
        busy = {a for a in self._running if now - self._paused.get(a, -math.inf) < self._limit}
        present = {address for address in workers if workers[address]} | busy
        for address in self._running.keys() - present:
            yield from self._lose(address)
        for address in self._greeting.keys() - present:
            self._greeting.pop(address).cancel()
        self._idle = {a: site for a, site in self._idle.items() if a in present}
        self._unfit = {a: reason for a, reason in self._unfit.items() if a in present}
        for address in sorted(present - {*self._greeting, *self._unfit, *self._idle}):
            if address not in self._running:
                self._greeting[address] = self._link.greet(address)

    def _hand_out(self) -> None:
        while self._waiting and self._idle:
            address = min(self._idle, key=lambda idle: len(self._neighbours(self._idle[idle])))
            site, number = self._idle.pop(address), self._waiting[0]
            neighbours = self._neighbours(site)
            for neighbour in neighbours:
                neighbour.shared_cores = True
            call = self._link.start(address, self._jobs[number], self._runner)
            self._running[address] = _Attempt(self._waiting.popleft(), site, call, bool(neighbours))
            self._started_any = True

    def _neighbours(self, site: Site) -> list[_Attempt]:
        return [attempt for attempt in self._running.values() if attempt.site.shares_cores(site)]

    def _collect(self) -> Rows:
        for address in [a for a, call in self._greeting.items() if call.done]:
            self._admit(address, self._greeting.pop(address))
        for address, attempt in [item for item in self._running.items() if item[1].call.done]:
            call = attempt.call
            if call.value is None and call.error is None:
                yield from self._lose(address)
                continue
            self._idle[address] = self._running.pop(address).site
            if call.error is None:
                yield attempt.number, self._unpack(attempt, call.value)
            else:
                problem = f"the job failed on the worker at {address}: {call.error}"
                yield self._error_row(attempt.number, problem, attempt.site.machine)

    def _admit(self, address: str, greeting: Call) -> None:
        site = greeting.value
        if greeting.error is not None:
            fault = f"cannot import ptxstress {self._here.version} ({greeting.error})"
        elif site is None:
            return
        elif site["version"] != self._here.version:
            fault = f"has ptxstress {site['version']}, not {self._here.version}"
        else:
            self._idle[address] = Site(**site)
            return
        self._unfit[address] = f"the worker at {address} {fault}; install the same one there"

    def _lose(self, address: str) -> Rows:
        """Requeue a lost job at the back, so that a job which kills workers delays no other."""
        attempt = self._running.pop(address)
        attempt.call.cancel()
        self._losses[attempt.number] += 1
        if self._losses[attempt.number] < ATTEMPTS:
            self._waiting.append(attempt.number)
        else:
            problem = (
                f"the job was lost with its worker {ATTEMPTS} times, last at {address}; "
                "look in the workers' logs, and for a lack of memory"
            )
            yield self._error_row(attempt.number, problem, attempt.site.machine)

    def _give_up(self, problem: str) -> Rows:
        while self._running:
            _, attempt = self._running.popitem()
            yield self._error_row(attempt.number, problem, attempt.site.machine)
        while self._waiting:
            yield self._error_row(self._waiting.popleft(), problem, "")

    def _error_row(self, number: int, problem: str, machine: str) -> tuple[int, Result]:
        job = self._jobs[number]
        assert job.settings.seed is not None
        row = Result(Toolchain(job.spec), job.settings, job.settings.seed, 0, None, error=problem)
        return number, replace(row, machine=machine)

    def _unpack(self, attempt: _Attempt, delivery: Delivery) -> Result:
        """The job's result, with its bundles saved locally and the client's warnings added."""
        out = self._jobs[attempt.number].settings.out
        result = _with_local_bundles(delivery, out)
        findings = [*result.findings]
        findings += [_SHARED_CORES] * (attempt.shared_cores and bool(result.modes))
        findings += [
            Finding("unfit-worker", "warning", f"passed over: {reason}", 1)
            for reason in list(self._unfit.values())[:1]
        ]
        return replace(result, settings=replace(result.settings, out=out), findings=tuple(findings))

    def _show_progress(self) -> None:
        places = [
            f"{self._jobs[attempt.number].spec} on {attempt.site.machine}"
            for attempt in self._running.values()
        ]
        finished = len(self._jobs) - len(self._waiting) - len(self._running)
        self._progress(join(places, 3) or "waiting for a worker", finished, len(self._jobs))


def _with_local_bundles(delivery: Delivery, out: str) -> Result:
    """Save the bundles in ``out``, and put their new paths wherever the result names them."""
    stores = defaultdict[Path, BundleStore](lambda: BundleStore(out))
    paths = {
        old: stores[Path(old).parent].save_files(Path(old).name, files)
        for old, files in delivery.files.items()
    }

    moves = {shlex.quote(old): shlex.quote(new) for old, new in paths.items() if new}
    longest_first = sorted(moves, key=len, reverse=True)

    def moved(text: str, field: str) -> str:
        for old in longest_first:
            text = text.replace(old, moves[old])
        return text

    findings = (
        replace(each, bundle=each.bundle and paths[each.bundle])
        for each in delivery.result.findings
    )
    result: Result = map_strings(replace(delivery.result, findings=tuple(findings)), moved, {})
    problems = dict.fromkeys(store.problem for store in stores.values())
    return replace(result, advice=(*result.advice, *filter(None, problems)))
