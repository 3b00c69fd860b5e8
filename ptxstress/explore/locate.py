"""The search's entry points: run it on a runner's modules, and return shared state and races."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from operator import methodcaller
from pathlib import PurePath

from ptxstress.compilers.registry import abilities
from ptxstress.explore import caches, describe, histories, late, own_locks
from ptxstress.explore.blame import rank
from ptxstress.explore.findings import Findings, Proof
from ptxstress.explore.pairing import Pair
from ptxstress.explore.search import Goal, Pace, Search
from ptxstress.explore.survey import STOOD_STILL, Survey
from ptxstress.judgement.caching import Cache
from ptxstress.judgement.schedules import least_cure
from ptxstress.model.errors import Gap, PtxstressError
from ptxstress.model.evidence import StateEvidence, Suspect
from ptxstress.model.progress import announce
from ptxstress.model.schedule import Compile, Schedule
from ptxstress.model.settings import LockScope
from ptxstress.model.shared_state import (
    STATE_CLASSES,
    Audit,
    Interleaving,
    OwnLock,
    SharedState,
    Unwatched,
)
from ptxstress.ptx.collector import collector_paused
from ptxstress.sensors.errors import OutOfTime, TooBusy, TracerBug, UnguardedQueue, Untraceable
from ptxstress.sensors.native.lane import Conditions
from ptxstress.sensors.native.outcomes import Killed
from ptxstress.sensors.native.session import Session
from ptxstress.sensors.python.journal import Known
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import Runner, Subject
from ptxstress.worker import machine
from ptxstress.worker.time_limit import TimeIsUp, time_limit

_LEAST_SECONDS = 1800.0
"""The least default time limit: several times what LLVM needs, in case the machine is busy."""
_SLOW_SECONDS = 0.25
"""A compiler is slow if every module's baseline takes this long. A schedule then takes seconds."""
_ENOUGH_SECONDS = 90.0
"""The default time for a slow compiler's search. Only conflicts with no lock are tried after it."""
_SECONDS_WITH_A_RACE = 600.0
"""The default time limit for any other search, once it has proved a race."""
_SECONDS_WITHOUT_A_LOCK = 300.0
_SLOWDOWN = 8
_RECORDINGS = 4
_SCHEDULES, _COMPILES_A_SCHEDULE = 400, 5
"""About how many schedules a healthy LLVM needs, and how many compiles each takes."""
_PROCESS_SECONDS = 0.05
_NEARBY_MODULES = 8
_OUTSIDE = {
    "writes-files": Unwatched("files", "the compiles write files, which could not be watched here"),
    "starts-processes": Unwatched(
        "child processes", "a program that a compile starts goes on without it"
    ),
    "uses-the-kernel": Unwatched(
        "some state in the kernel",
        "the compiles write to a file through memory, map memory at an address of their choice, or "
        "change the process's open files or settings from Python",
    ),
    "may-time-out": Unwatched("timeouts", "a compile waits with a time limit, which never expired"),
    "escapes-tracing": Unwatched(
        "some Python code",
        "a compile sets a trace function, switches greenlets or starts a thread with _thread",
    ),
    "works-outside-jobs": Unwatched(
        "some of the threads' work",
        "the program's threads do much before, between or after their jobs",
    ),
    "busy-first-thread": Unwatched(
        "the first thread", "it takes no job, but does much while the other threads work"
    ),
}
_MOST_UNWATCHED = 4
_MOST_ACCESSES = 10_000
"""Under a slow compiler in Python, a library that makes more accesses to written state in one warm
compile is too busy to search. Triton's makes 30,000, which call for over 19,000 schedules."""
_TOO_BUSY = "it touches shared memory too often to be searched"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Race:
    """A forced schedule that broke an output, and the state at fault."""

    state: SharedState
    schedule: Schedule
    observation: Observation
    interleaving: Interleaving
    suspect: Suspect
    others: tuple[SharedState, ...] = ()
    """Further state of the same race, such as the other lock of a deadlock."""

    @property
    def lock_scope(self) -> LockScope | None:
        return least_cure(self.suspect)


@dataclass(frozen=True)
class Located:
    audit: Audit
    shared_state: tuple[SharedState, ...] = ()
    """Sorted with the worst class first."""
    races: tuple[Race, ...] = ()
    states: tuple[StateEvidence, ...] = ()
    touched: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """For each symbol, the traced modules whose compiles wrote it."""
    unexplained: tuple[Observation, ...] = ()
    """The failures seen under tracing, if no race was proved."""
    traced: frozenset[int] = frozenset()
    """The modules of which every access was seen and every schedule tried."""
    unwatched: tuple[Unwatched, ...] = ()
    gap: Gap | None = None
    """Why the audit is not complete. ``audit.reason`` says it in words."""
    seconds_needed: float | None = None
    """If the time ran out: about how long the whole search would take."""
    holds_gil: bool = False
    """A thread was preempted while it held the GIL."""
    cache: Cache | None = None
    """None if the search did not look for a cache."""
    has_tried_processes: bool = False
    writes_real_files: bool = False
    """The user's own code writes files, and the system denied it a private view of them."""
    locks: tuple[OwnLock, ...] = ()
    follows_order: bool = False
    """For a program: an output changes when its jobs run one at a time in another order."""
    may_write_real_dirs: bool = False
    """The compiles write files, which may lie in a folder of ``--real-dir``."""

    @property
    def has_a_disk_cache(self) -> bool:
        return self.cache is not None and self.cache.kind == "disk"


class InterruptedWithRaces(KeyboardInterrupt):
    """Ctrl-C came after the search had proved a race."""

    def __init__(self, located: Located) -> None:
        self.located = located


def locate(
    runner: Runner,
    seconds: float | None = None,
    enough: float | None = None,
    ends_at_a_race: bool = False,
) -> Located:
    """Record every module and force the schedules, for about ``seconds`` at most.

    After ``enough`` seconds, only the conflicts that have no lock in common are still tried.
    Without ``seconds`` both limits follow the modules' compile times. Where tracing is denied,
    unsupported or cut short, the audit's status and reason say so.
    """
    if not runner.subjects:
        return Located(Audit("unavailable", reason="there is no module to trace"), gap="compiler")
    pace = Pace(is_slow(runner), is_hurried=enough is not None, ends_at_a_race=ends_at_a_race)
    if seconds is None:
        seconds = _default_limit(runner)
        enough = _ENOUGH_SECONDS * runner.crowding if pace.is_slow else _SECONDS_WITH_A_RACE
        if runner.is_only_for_threads:  # a lock is lifted, and all that it guards should be listed
            enough = max(enough, _SECONDS_WITHOUT_A_LOCK)
    if enough is not None:
        pace = replace(pace, enough_at=time.monotonic() + enough)
    return _search(runner, _by_size(runner.subjects), seconds, pace)


def is_slow(runner: Runner) -> bool:
    """Whether even the cheapest schedule takes long. A program's schedule runs all of its jobs."""
    seconds = [subject.seconds for subject in runner.subjects]
    return runner.exceeds(sum(seconds) if runner.launch else min(seconds), _SLOW_SECONDS)


def _usual_seconds(runner: Runner) -> float:
    """About how long ``locate`` takes by default."""
    if is_slow(runner):
        return max(1.5 * _ENOUGH_SECONDS, _expected_seconds(runner, 0) / machine.cores())
    return _expected_seconds(runner, _SCHEDULES) / machine.cores()


def announce_duration(runner: Runner, stress_seconds: float, is_traced: bool) -> None:
    """Say how long the search and the stress should take. A slow compiler may need the whole time
    limit, since the number of its conflicts with no lock is not known beforehand."""
    usual = _usual_seconds(runner) if is_traced else 0
    more = _default_limit(runner) - usual if is_traced and is_slow(runner) else 0
    announce(runner.progress, stress_seconds + usual, more)


def _default_limit(runner: Runner) -> float:
    return max(_LEAST_SECONDS, _expected_seconds(runner, _SCHEDULES))


def first_race(runner: Runner, near: Schedule, kind: str, module: int | None = None) -> Race | None:
    """Search only the variable of the schedule ``near``, for the first failure of this ``kind``.

    The runner may hold other modules than ``near`` was found with. With ``module``, the failure
    must be in that module.
    """
    goal = Goal(frozenset([near.variable.place] if near.variable else []), kind, module)
    modules = _by_size(runner.subjects)[:_NEARBY_MODULES]
    found = _search(runner, modules, _LEAST_SECONDS, Pace(is_slow(runner)), goal, near.unwatched)
    return next(iter(found.races), None)


def force(runner: Runner, schedule: Schedule, times: int) -> list[Observation | None]:
    """Run one schedule ``times`` times, and return the failure of each run, or None.

    Raises PtxstressError where tracing is unavailable, or the schedule is for another build.
    """
    if not all(0 <= module < len(runner.subjects) for module in schedule.modules):
        raise PtxstressError("the schedule names a module that is not there")
    with ExitStack() as cleanup:
        session = cleanup.enter_context(
            Session(runner, schedule.modules, unwatched=schedule.unwatched)
        )
        session.start()
        if schedule.in_processes:
            session = cleanup.enter_context(session.paired())
        # First run with no preemption, to learn the addresses of libraries that a compile loads.
        session.force([replace(schedule, preemptions=(), rounds=0, afterwards=())])
        runs = session.force([schedule], Conditions(unwinds=True))
        while len(runs) < times:
            runner.progress("forcing the schedule", len(runs), times)
            runs += session.force([schedule] * min(4 * len(session.lanes), times - len(runs)))
    return [min(run.failures, key=rank, default=None) for run in runs]


def _by_size(subjects: Sequence[Subject]) -> list[int]:
    """The modules' indices, quickest first. Size stands in for time, as it is the same each run."""
    sizes = [
        (len(s.baseline) * (2 if s.module.passes else 1), len(s.module.data)) for s in subjects
    ]
    return sorted(range(len(subjects)), key=sizes.__getitem__)


def _expected_seconds(runner: Runner, schedules: int) -> float:
    seconds = [_SLOWDOWN * subject.seconds for subject in runner.subjects]
    recording = _RECORDINGS * (sum(seconds) + _PROCESS_SECONDS * len(seconds))
    return recording + schedules * (_COMPILES_A_SCHEDULE * min(seconds) + _PROCESS_SECONDS)


def _search(
    runner: Runner,
    modules: list[int],
    seconds: float,
    pace: Pace,
    goal: Goal | None = None,
    unwatched: tuple[str, ...] = (),
    python: Known | None = None,
) -> Located:
    """Run one whole search. If a library proves too busy to watch, start again without it."""
    start, findings = time.monotonic(), Findings()
    runner.progress("starting the tracer", 0, None)
    try:
        session = Session(runner, modules, seconds, unwatched, python)
    except PtxstressError as error:
        return _unavailable(error)
    able = abilities(runner.toolchain)
    most = _MOST_ACCESSES if pace.is_slow and (able.is_python or able.is_program) else math.inf
    survey, unsound = Survey(session, findings.states, bool(goal), most), {}
    with session, collector_paused(), _noting_doubts(findings), time_limit(session.deadline + 1):
        session.start()
        if session.is_program and not goal:
            _refuse_a_dependence_on_order(session, findings)
        survey.run()
        late_pairs = (
            [] if session.is_program else [*late.pairs(survey), *histories.pairs(survey.samples)]
        )
        unsound = {} if goal else _unsound(session, survey, findings)
        if able.is_users_code and not (goal or survey.failures or able.is_program):
            findings.cache = caches.find(session, survey.samples)
        _force_everything(session, survey, late_pairs, findings, goal, pace)
    if findings.is_interrupted:
        session.deadline = time.monotonic()  # skip the slow look-up of source lines
        located = _located(session, survey, findings, unsound, time.monotonic() - start)
        raise InterruptedWithRaces(located)
    if (library := _to_leave_out(runner, findings)) and len(unwatched) < _MOST_UNWATCHED:
        left = seconds - (time.monotonic() - start)
        return _search(
            runner, modules, left, pace, goal, (*unwatched, library), session.libraries.python
        )
    return _located(session, survey, findings, unsound, time.monotonic() - start)


def _refuse_a_dependence_on_order(session: Session, findings: Findings) -> None:
    """Raise Untraceable if the PTX depends on the order of the jobs, as any schedule would fail."""
    [outputs] = session.perform([methodcaller("in_reverse")])
    if any(session.runner.observe(module, ptx).failed for module, ptx in outputs.items()):
        findings.follows_order = True
        raise Untraceable("its PTX changes even when the jobs run one at a time, in another order")


def _force_everything(
    session: Session,
    survey: Survey,
    late_pairs: list[Pair],
    findings: Findings,
    goal: Goal | None,
    pace: Pace,
) -> None:
    """Force schedules on processes, then on threads. No mutex cures a race between processes."""
    on_threads = Search(session, survey, findings, goal, pace)
    on_threads.plan(late_pairs)
    if survey.writes_files and not (session.is_program or session.runner.is_only_for_threads):
        with session.paired() as paired:
            in_processes = Search(paired, survey, findings, goal, pace)
            in_processes.plan(late_pairs)
            in_processes.run()
    else:
        findings.has_tried_processes = not survey.writes_files
    on_threads.run()


def _to_leave_out(runner: Runner, findings: Findings) -> str | None:
    """The library to stop watching, if one was too busy. It is never the compiler's own. None is
    dropped once the pairs are planned, since their conflicts must then be reported as open."""
    own = {PurePath(path).name for path in (runner.toolchain.library, runner.toolchain.ran) if path}
    busy = (doubt.library for doubt in findings.doubts if isinstance(doubt, TooBusy))
    return None if findings.is_planned else next((each for each in busy if each not in own), None)


def _unavailable(error: PtxstressError) -> Located:
    queue = StateEvidence(symbol="the queue of jobs", untried=1, untried_with_no_lock=1)
    return Located(
        Audit("unavailable", reason=str(error)),
        states=(queue,) if isinstance(error, UnguardedQueue) else (),
        unexplained=(error.observation,) if isinstance(error, Killed) else (),
        unwatched=(Unwatched("the compiler", str(error)),),
        gap=error.gap if isinstance(error, Untraceable) else "machine",
    )


@contextmanager
def _noting_doubts(findings: Findings) -> Iterator[None]:
    """Record whatever ends the search early as a doubt, and keep what has been found so far."""
    try:
        yield
    except Untraceable as error:
        findings.doubts.insert(0, error)
    except TimeIsUp:
        findings.doubts.insert(0, OutOfTime())
    except KeyboardInterrupt:
        if not findings.proofs:
            raise
        findings.is_interrupted = True
        findings.doubts.insert(0, OutOfTime("the run was interrupted"))
    except Exception as error:
        log.info("the search failed", exc_info=True)
        findings.doubts.insert(0, TracerBug.of(error))


def _unsound(session: Session, survey: Survey, findings: Findings) -> dict[int, str]:
    """The modules that failed in the survey and so cannot be cleared, each with the reason."""
    found: dict[int, str] = {}
    if survey.has_stalled:
        findings.doubt(STOOD_STILL)
    for seen in survey.failures.values():
        module, path = seen.module, session.runner.subjects[seen.module].module.path
        if session.is_program:
            findings.doubt(f"{path} fails ({seen.kind}) even when the jobs run one at a time")
        elif seen.outcome == "different" and session.runner.varies_alone(module):
            findings.varying.add(module)
            found.setdefault(module, f"the output of {path} varies by itself, so it shows no race")
        else:
            findings.note([seen])
            alone = {each.fault for each in session.record((), Compile(module)).failures}
            how = "under the tracer" if seen.fault in alone else "even with no thread switch"
            found.setdefault(module, reason := f"{path} fails ({seen.kind}) {how}")
            if seen.in_flight:  # the crash or hang kept later modules from being recorded
                findings.doubt(reason)
    return found


def _located(
    session: Session, survey: Survey, findings: Findings, unsound: dict[int, str], spent: float
) -> Located:
    runner, recorded = session.runner, survey.recorded
    if findings.doubts and not recorded and findings.doubts[0].gap != "time":
        return replace(_unavailable(findings.doubts[0]), follows_order=findings.follows_order)
    if findings.held_gil and not (abilities(runner.toolchain).is_python or session.is_program):
        # The GIL really does guard a Python function, but a C program that calls LLVM has no GIL.
        findings.doubt("shared state is touched in a call that holds Python's own lock")
    doubts = [*findings.doubts, *map(Untraceable, unsound.values())]
    if not findings.is_planned:
        findings.states.owe_everything()
    racy = {state: proof.stack for proof in findings.proofs for state in proof.states}
    at_fault = {
        state: path
        for proof in reversed(_most_telling_first(findings.proofs))
        for state in proof.states
        if (path := describe.path_at_fault(session.names, proof.broken.run.accesses, state))
    }
    repeated = len(recorded) - session.is_program  # a program's first job is never a repeat
    described = describe.shared_state(
        session.names, findings.states.known, racy, repeated, session.deadline + 2, at_fault
    )
    races = _races(session, findings.proofs, described)
    outside = survey.outside - ({"writes-files"} if session.watches_files else set())
    unwatched = [_OUTSIDE[what] for what in sorted(outside)]
    if may_write_real_dirs := bool(runner.options.real_dirs and "writes-files" in survey.outside):
        unwatched.append(
            Unwatched("the folders of --real-dir", "their files are no part of the view")
        )
    if session.is_program:  # jobs were recorded, and it is not known which file each one writes
        recorded, described = list(range(len(runner.subjects))), replace(described, touched={})
    unwatched += [Unwatched(name, _TOO_BUSY) for name in session.unwatched]
    paths = tuple(dict.fromkeys(runner.subjects[module].module.path for module in sorted(recorded)))
    audit, gap, needed = (
        Audit("complete", findings.tried, findings.planned, None, paths),
        None,
        None,
    )
    if doubts:
        first, *more = dict.fromkeys(map(str, doubts))
        reason, gap = f"{first} (and {len(more)} more)" if more else first, doubts[0].gap
        audit = replace(audit, status="partial", reason=reason)
    if gap == "time":  # the time spent is doubled, since each schedule may call for more
        rest = _expected_seconds(runner, max(findings.planned, _SCHEDULES) - findings.tried)
        needed = 2 * spent + (_usual_seconds(runner) if is_slow(runner) else rest)
    is_users_code = abilities(runner.toolchain).is_users_code
    has_a_cache = bool(findings.cache and findings.cache.modules)
    killed = [doubt.observation for doubt in doubts if isinstance(doubt, Killed)]
    order = {s: (STATE_CLASSES.index(s.class_), s.symbol) for s in described.states.values()}
    return Located(
        audit,
        tuple(sorted(order, key=order.__getitem__)),
        races,
        described.evidence,
        described.touched,
        () if races else (*killed, *findings.failures.values()),
        frozenset(() if findings.doubts else set(recorded) - unsound.keys()),
        tuple(unwatched),
        gap,
        needed,
        findings.held_gil,
        findings.cache,
        findings.has_tried_processes and not (may_write_real_dirs or "writes-files" in outside),
        is_users_code and "writes-files" in outside,
        own_locks.serialising(session.names, survey.on_used_threads, has_a_cache)
        if is_users_code
        else (),
        may_write_real_dirs=may_write_real_dirs,
    )


def _most_telling_first(proofs: Sequence[Proof]) -> list[Proof]:
    return sorted(proofs, key=lambda each: (not each.in_processes, rank(each.broken.observation)))


def _races(
    session: Session, proofs: Sequence[Proof], described: describe.Described
) -> tuple[Race, ...]:
    """One race for each symbol or set of symbols, made from the best proof of it."""
    groups: list[tuple[list[SharedState], list[Proof]]] = []
    for proof in _most_telling_first(proofs):
        named = list(dict.fromkeys(described.states[state] for state in proof.states))
        if known := next((its for shared, its in groups if set(shared) & set(named)), None):
            known.append(proof)
        else:
            groups.append((named, [proof]))
    races: list[Race] = []
    for (first, *others), its in groups:
        proof = its[0]
        suspect = replace(proof.suspect, cures=_cures_of_all(its))
        same = {key for key, state in described.states.items() if state in (first, *others)}
        rows = describe.interleaving(session.names, proof.broken.run.accesses, same)
        symbol = " and ".join(each.symbol for each in (first, *others))
        variable, unwatched = session.variable(proof.states[0]), tuple(session.unwatched)
        schedule = replace(
            proof.broken.schedule,
            variable=variable,
            unwatched=unwatched,
            in_processes=proof.in_processes,
            threads=launch.threads if (launch := session.runner.launch) else 0,
        )
        seen, order = proof.broken.observation, Interleaving(symbol, rows, proof.in_processes)
        races.append(Race(first, schedule, seen, order, suspect, tuple(others)))
    return tuple(races)


def _cures_of_all(proofs: Sequence[Proof]) -> dict[LockScope, bool]:
    """The cures that were tried on some proofs of one symbol. One that failed on any is no cure."""
    cures: dict[LockScope, bool] = {}
    for proof in (each for each in proofs if each.in_processes == proofs[0].in_processes):
        for scope, works in proof.suspect.cures.items():
            cures[scope] = works and cures.get(scope, True)
    if "first-use" in cures and any(proof.broken.schedule.warm_up for proof in proofs):
        cures["first-use"] = False
    return cures
