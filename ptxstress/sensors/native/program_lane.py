"""A lane whose process is the user's unchanged program.

The program's *jobs* stand in for modules, and are numbered in the order in which they are taken.
The agent holds each thread at a *gate*, just before or just after it takes a job. So any two jobs
can be run side by side, after any others. No job can be repeated. The outputs are checked once the
program has run to its end.
"""

import ctypes
import logging
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace

from ptxstress.files.view import View
from ptxstress.model.schedule import NEW_THREAD, Compile, Published, Schedule
from ptxstress.sensors.accesses import Outside, Run
from ptxstress.sensors.errors import MachineUnfit, UnguardedQueue, Untraceable
from ptxstress.sensors.native import lane, queues
from ptxstress.sensors.native.file_states import FileStates
from ptxstress.sensors.native.function_lane import Common
from ptxstress.sensors.native.lane import Conditions, Lane, Take, Talk
from ptxstress.sensors.native.launching import Start
from ptxstress.sensors.native.link import Link, Ring
from ptxstress.sensors.native.outcomes import Outcomes
from ptxstress.sensors.native.program_files import ProgramFiles
from ptxstress.sensors.native.protocol import Phase
from ptxstress.sensors.native.queues import Probe, Queue, Tally
from ptxstress.sensors.native.wire import Command, Duty, Ending, Pause, Plan

_UNSEEN_SHARE = 0.25
_CALLS_A_THREAD = 5_000
"""Roughly the most function calls that it takes to start and end a thread."""

log = logging.getLogger(__name__)


class _Ended(Exception):
    """The topmost snapshot has ended."""

    def __init__(self, status: int, files: Mapping[str, bytes]) -> None:
        self.status, self.files = status, files


@dataclass
class _Progress:
    """How far one snapshot has come. Threads are given by the agent's numbers."""

    queue: Queue = field(default_factory=lambda: Queue(0))
    duties: bytes = b""
    taken: int = 0
    holders: dict[int, int] = field(default_factory=dict)
    """For each job that is taken and not begun, its thread."""
    used: dict[int, int] = field(default_factory=dict)
    """The program's thread for each of a schedule's ``USED_THREADS``."""
    worked: set[int] = field(default_factory=set)
    warm_up: tuple[Compile, ...] = ()
    loose_work: int = 0
    """The function calls that the threads have made outside any job."""
    has_stood_still: bool = False
    """In the latest WORK command, a job blocked and could not finish by itself."""

    def choose(self, wanted: int) -> int | None:
        """A free thread to take the next job, as the schedule's thread ``wanted``, or None."""
        free = [thread for thread, duty in enumerate(self.duties) if duty == Duty.WANTS_A_JOB]
        if self.used.get(wanted) in free:
            return self.used[wanted]
        best = min(free, key=lambda t: (t in self.used.values(), t in self.worked), default=None)
        if wanted != NEW_THREAD and best is not None:
            self.used[wanted] = best
        return best


class ProgramLane(Lane):
    def __init__(self, common: Common, view: View | None) -> None:
        if not view:
            raise MachineUnfit("the system denies ptrace, without which a program is not traced")
        assert common.runner.launch
        self._common, self._runner, self._view = common, common.runner, view
        self._launch, self._files = common.runner.launch, FileStates(view)
        self._outputs = ProgramFiles(common.runner, common.runner.launch, view)
        self.link = Link(common.libraries, view)
        self._outcomes = Outcomes(common.runner, self.link, common.heap_effects)
        self._orders = self.link.report.head.orders
        self._stack: list[_Progress] = []
        """The snapshots: before any thread is started, with all at their gates, after warm-up."""
        self._queue = Queue(0)
        self._seconds = sum(subject.seconds for subject in self._runner.subjects)
        self._outside: set[Outside] = set()
        """What the probe has shown the program to do besides its jobs."""

    def close(self) -> None:
        self.link.close()

    @property
    def _top(self) -> _Progress:
        return self._stack[-1]

    def _phase(self) -> Phase:
        is_python = bool(self._common.libraries.python.codes) or not self._outputs.places
        work = (lane.PYTHONS_SLOWDOWN if is_python else lane.SLOWDOWN) * self._seconds
        return Phase((), 2 * work + (1 if self.is_hurried else self._runner.patience(0)))

    def _ask(self, message: object) -> Talk[None]:
        self.link.patience = lane.LOAD * self._phase().seconds
        answers = yield self.link, message
        self.link.learn(answers)
        if not answers:
            raise self._outcomes.refusal_of_a_program()
        if answers[-1] == Pause.COPY_ENDED:
            is_left = self._orders.command == Command.LEAVE
            ended = _Ended(self._orders.status, {} if is_left else self._outputs.written())
            self._stack.pop()
            self._files.pop()
            raise ended

    def _order(
        self, command: Command, threads: Sequence[int] = (), phase: Phase | None = None
    ) -> Talk[None]:
        orders, top = self._orders, self._top
        orders.command, orders.thread_count = command, len(threads)
        orders.threads[: len(threads)] = threads
        if command == Command.COPY:
            self._stack.append(deepcopy(top))
            self._files.push()
        elif command != Command.LEAVE:
            self._files.note_a_change()
            phase = phase or self._phase()
            self._write(top.queue, phase, is_alone=max(len(threads), len(phase.compiles)) < 2)
        try:
            yield from self._ask(Ring())
        finally:
            if command in (Command.SETTLE, Command.FINISH):
                top.loose_work += sum(orders.work[1:])
        if command in (Command.SETTLE, Command.WORK):
            top.duties = bytes(orders.duties).rstrip(b"\0")
            for thread, duty in enumerate(top.duties):
                if duty == Duty.HOLDS_A_JOB and thread not in top.holders.values():
                    top.holders[top.taken], top.taken = thread, top.taken + 1

    def _write(self, queue: Queue, phase: Phase, is_alone: bool) -> None:
        orders, words = self._orders, list[int]()
        orders.queue.entry, orders.queue.exit = queue.entry, queue.exit
        orders.rounds, orders.times = phase.rounds, phase.times

        def place(rows: Sequence[Sequence[int]]) -> int:
            start = len(words)
            words.extend(word for row in rows for word in row)
            return start * ctypes.sizeof(ctypes.c_uint64)

        orders.plan = Plan(*phase.plan(place, is_alone))
        orders.words[: len(words)] = words

    def _rise_to(self, depth: int) -> Talk[None]:
        while len(self._stack) > depth:
            with suppress(_Ended):
                yield from self._order(Command.LEAVE)

    def probe(self) -> Talk[Mapping[str, bytes]]:
        """Start the program, and let a copy run to its end with no preemption. Returns its PTX."""
        unwatched = self._common.unwatched
        yield from self._ask(Start.prepare(self._launch, self.link, self._view, unwatched))
        self._stack.append(_Progress())
        try:
            yield from self._order(Command.COPY)
            yield from self._order(Command.PROBE)
        except _Ended as ended:
            if ended.status:
                raise self._outcomes.refusal(ended.status) from None
            return ended.files
        raise AssertionError("a probe ends only with its process")

    def find_jobs(self) -> Talk[Queue]:
        """Find the program's queue, and leave its threads at their gates. Call this first."""
        self._outputs.learn((yield from self.probe()))
        orders = self._orders
        work = [orders.first_threads_work, *orders.work[1 : orders.child_count + 1]]
        probe = Probe([Tally(*each) for each in orders.tallies[: orders.tally_count]], work)
        is_python = bool(self._common.libraries.python.codes)
        orders.queue.child_count = orders.child_count
        log.debug("the threads' work is %s", work)
        for queue in queues.guesses(probe, len(self._outputs.places), is_python):
            orders.queue.has_a_job[: len(work)] = [n in queue.workers for n in range(len(work))]
            log.debug("trying %s", queue)
            if (yield from self._settles(queue)):
                if queue.is_bare:
                    raise UnguardedQueue("its threads take their jobs with no lock or atomic")
                self._note_other_work(probe, queue)
                return queue
            yield from self._rise_to(1)
        raise Untraceable("no two of its threads were seen to get jobs of their own")

    def _note_other_work(self, probe: Probe, queue: Queue) -> None:
        is_busy = probe.work[0] > _UNSEEN_SHARE * sum(probe.work[1:]) + _CALLS_A_THREAD
        if (is_busy or self._orders.first_thread_races) and 0 not in queue.workers:
            self._outside.add("busy-first-thread")
        if self._launch.has_other_pools or queues.has_other_pools(probe, queue, _CALLS_A_THREAD):
            self._outside.add("other-pools")

    def _settles(self, queue: Queue) -> Talk[bool]:
        """Try a guess at the queue. Returns whether two threads can each hold a job with it."""
        with suppress(_Ended):
            self._queue = queue
            yield from self._settle()
            yield from self._order(Command.COPY)
            holders = yield from self._take([Compile(0), Compile(1)])
            yield from self._rise_to(2)
            return len(holders) == 2
        return False

    def _settle(self) -> Talk[None]:
        """Make the snapshot in which all threads are at their gates."""
        yield from self._order(Command.COPY)
        self._top.queue = self._queue
        yield from self._order(Command.SETTLE)

    def _take(self, compiles: Sequence[Compile]) -> Talk[list[int]]:
        """Have these jobs and all earlier ones taken. Returns the threads that hold these jobs.

        When no thread is free, or the program has no more jobs yet, an earlier job is done first.
        """
        top, wanted = self._top, {each.module: each.thread for each in compiles}
        while top.taken <= max(wanted):
            before, thread = top.taken, top.choose(wanted.get(top.taken, NEW_THREAD))
            yield from self._order(Command.SETTLE, [] if thread is None else [thread])
            if top.taken == before:
                if (oldest := min(top.holders.keys() - wanted.keys(), default=None)) is None:
                    break
                yield from self._work([top.holders[oldest]])
        return [top.holders[job] for job in wanted if job in top.holders]

    def _work(self, threads: Sequence[int], phase: Phase | None = None) -> Talk[None]:
        top = self._top
        top.holders = {job: each for job, each in top.holders.items() if each not in threads}
        top.worked.update(threads)
        yield from self._order(Command.WORK, threads, phase)
        top.has_stood_still = bool(self._orders.thread_count)

    def _do_all_but(self, kept: Sequence[int]) -> Talk[None]:
        """Do every job that the ``kept`` threads do not hold. In each round all free threads take a
        job, and then work one at a time in reverse order."""
        top = self._top
        while True:
            before = -1
            while before < top.taken and (free := top.choose(NEW_THREAD)) is not None:
                before = top.taken
                yield from self._order(Command.SETTLE, [free])
            if not (others := [each for each in top.holders.values() if each not in kept]):
                return
            for thread in reversed(others):
                yield from self._work([thread])

    def in_reverse(self) -> Talk[Mapping[int, bytes]]:
        """By module: the PTX of a run with no preemption, in which later jobs are done first."""
        yield from self._copy_after(())
        try:
            yield from self._do_all_but(())
            yield from self._order(Command.FINISH)
        except _Ended as ended:
            if ended.status:
                raise self._outcomes.refusal(ended.status) from None
            return self._outputs.by_module(ended.files)
        raise AssertionError("a finish ends only with its process")

    def _copy_after(self, warm_up: tuple[Compile, ...]) -> Talk[None]:
        known = self._stack[2].warm_up if len(self._stack) > 2 else ()
        yield from self._rise_to(3 if known and warm_up[: len(known)] == known else 2)
        try:
            if len(self._stack) == 1:
                yield from self._settle()
            if warm_up and len(self._stack) == 2:
                yield from self._order(Command.COPY)
            for one in warm_up[len(self._top.warm_up) :]:
                yield from self._work((yield from self._take([one])))
            self._top.warm_up = warm_up
            yield from self._order(Command.COPY)
        except _Ended as ended:
            raise self._outcomes.refusal(ended.status) from None
        self._outcomes.begin()

    def _run(
        self,
        compiles: Sequence[Compile],
        phase: Phase,
        finishes: bool,
        unwinds: bool = False,
        go_last: bool = False,
    ) -> Talk[Run]:
        """Record these jobs. With ``finishes``, run the program to its end and check its PTX."""
        run, start, lacks_a_job = None, time.monotonic(), True
        try:
            threads = yield from self._take(compiles)
            is_late = self._top.queue.is_lopsided and bool(self._top.warm_up)
            lacks_a_job = is_late or len(threads) < len(compiles)
            if go_last:
                yield from self._do_all_but(threads)
            yield from self._work(threads, phase)
            run = replace(self._outcomes.measured(), seconds=time.monotonic() - start)
            if finishes and not (phase.is_thorough and self.link.report.reached()):
                yield from self._order(Command.FINISH)
        except _Ended as ended:
            run = self._judged(run or self._outcomes.measured(), ended, unwinds)
        return replace(run, lacks_a_job=lacks_a_job)

    def _judged(self, run: Run, ended: _Ended, unwinds: bool) -> Run:
        if self.link.report.head.ending in (Ending.HALTED, Ending.STALL):
            return self._outcomes.measured()
        if ended.status:
            places = self._outputs.places
            unwritten = tuple(n for n, path in places.items() if not ended.files.get(path))
            return self._outcomes.died(run, ended.status, unwritten or tuple(places), unwinds)
        return self._outcomes.with_failures(run, self._outputs.observed(ended.files))

    def record(
        self, warm_up: tuple[Compile, ...], one: Compile, written: Iterable[int] = ()
    ) -> Talk[Run]:
        yield from self._copy_after(warm_up)
        phase = replace(self._phase(), is_recorded=True, written=self.link.layout.words(written))
        return (yield from self._run([one], phase, finishes=False))

    def record_history(
        self, compiles: Iterable[Compile], take: Take, written: Iterable[int] = ()
    ) -> Talk[None]:
        yield from self._copy_after(())
        top, history, work = self._top, list(compiles), 0
        allowance = _CALLS_A_THREAD * self._orders.queue.child_count
        for one in history:
            words = self.link.layout.words(written) if one is history[0] else []
            phase = replace(self._phase(), is_recorded=True, written=words)
            is_the_last_job = one is history[-1] and len(history) == top.queue.jobs
            run = yield from self._run([one], phase, finishes=is_the_last_job)
            work += run.work
            if self._top is not top and top.loose_work > _UNSEEN_SHARE * work + allowance:
                run = replace(run, outside=run.outside | {"works-outside-jobs"})
            take(one, replace(run, outside=run.outside | self._outside))
            if self._top is not top:
                return

    def attempt(self, schedule: Schedule, conditions: Conditions) -> Talk[Run | list[Published]]:
        if schedule.holds_first_thread:
            return (yield from self._attempt_whole(schedule, conditions))
        if conditions.lock:  # a lock around each job is the same as no preemption
            schedule = replace(schedule, preemptions=(), rounds=0)
        result, has_stood_still = yield from self._attempt(schedule, conditions, go_last=False)
        if has_stood_still and isinstance(result, Run) and not result.failures:
            # A later job may have woken the blocked ones. Run them last, when none can.
            last, _ = yield from self._attempt(schedule, conditions, go_last=True)
            if isinstance(last, Run) and any(seen.outcome == "hung" for seen in last.failures):
                return last
        return result

    def _attempt_whole(
        self, schedule: Schedule, conditions: Conditions
    ) -> Talk[Run | list[Published]]:
        """Run the program as the probe does, but with a preemption. No lock is tried, since one
        around each job would not hold up the first thread."""
        yield from self._rise_to(1)
        yield from self._order(Command.COPY)
        self._outcomes.begin()
        phase = lane.side_by_side(self.link.layout, schedule, conditions, self._phase().seconds)
        try:
            yield from self._order(Command.PROBE, (), phase)
        except _Ended as ended:
            if conditions.is_thorough and not ended.status and self.link.report.reached():
                return self.link.report.reached()
            return self._judged(self._outcomes.measured(), ended, conditions.unwinds)
        raise AssertionError("a probe ends only with its process")

    def _attempt(
        self, schedule: Schedule, conditions: Conditions, go_last: bool
    ) -> Talk[tuple[Run | list[Published], bool]]:
        yield from self._copy_after(schedule.warm_up)
        depth, top = len(self._stack), self._top
        phase = lane.side_by_side(self.link.layout, schedule, conditions, self._phase().seconds)
        run = yield from self._run(phase.compiles, phase, True, conditions.unwinds, go_last)
        reached = self.link.report.reached()
        if len(self._stack) < depth:
            return replace(run, outcome=0, has_gaps=bool(reached)), top.has_stood_still
        yield from self._rise_to(depth - 1)
        return reached, False
