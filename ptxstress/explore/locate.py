"""The search's entry points: run it on a runner's modules, and return shared state and races."""

import logging
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from operator import methodcaller
from pathlib import PurePath

from ptxstress.compilers.registry import abilities
from ptxstress.explore import caches, histories, late
from ptxstress.explore.blame import rank
from ptxstress.explore.durations import LEAST_SECONDS, Pace, is_slow, limits
from ptxstress.explore.findings import Findings, Goal
from ptxstress.explore.located import Located, Race, summary, unavailable
from ptxstress.explore.pairing import Pair
from ptxstress.explore.search import Search
from ptxstress.explore.survey import STOOD_STILL, Survey
from ptxstress.explore.varying import Varying
from ptxstress.model.errors import PtxstressError
from ptxstress.model.schedule import Compile, Schedule
from ptxstress.model.settings import DEFAULT_THREADS
from ptxstress.model.shared_state import Audit
from ptxstress.ptx.collector import collector_paused
from ptxstress.sensors.errors import OutOfTime, TooBusy, TracerBug, Untraceable
from ptxstress.sensors.native.lane import Conditions
from ptxstress.sensors.native.session import Session
from ptxstress.sensors.python.journal import Known
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import Runner, Subject
from ptxstress.worker.time_limit import TimeIsUp, time_limit

_NEARBY_MODULES = 8
_MOST_UNWATCHED = 4
_MOST_ACCESSES = 10_000
"""Under a slow compiler in Python, a library that makes more accesses to written state in one warm
compile is too busy to search. Triton's makes 30,000, which call for over 19,000 schedules."""

log = logging.getLogger(__name__)


class InterruptedSearch(KeyboardInterrupt):
    """Ctrl-C came during the search. This says how far it got, and has the races proved by then."""

    def __init__(self, located: Located) -> None:
        self.located = located


def locate(
    runner: Runner,
    seconds: float | None = None,
    enough: float | None = None,
    ends_at_a_race: bool = False,
    threads: int = DEFAULT_THREADS,
) -> Located:
    """Record every module and force the schedules, for about ``seconds`` at most.

    After ``enough`` seconds, only the conflicts that have no lock in common are still tried.
    Without ``seconds`` both limits follow the modules' compile times. Where tracing is denied,
    unsupported or cut short, the audit's status and reason say so. No schedule has more than
    ``threads`` compiles under way, or two.
    """
    if not runner.subjects:
        return Located(Audit("unavailable", reason="there is no module to trace"), gap="compiler")
    seconds, pace = limits(runner, seconds, enough)
    pace = replace(pace, ends_at_a_race=ends_at_a_race)
    return _search(runner, _by_size(runner.subjects), seconds, pace, threads)


def first_race(runner: Runner, near: Schedule, kind: str, module: int | None = None) -> Race | None:
    """Search only the variable of the schedule ``near``, for the first failure of this ``kind``.

    The runner may hold other modules than ``near`` was found with. With ``module``, the failure
    must be in that module.
    """
    modules = _by_size(runner.subjects)[:_NEARBY_MODULES]
    is_late = bool(near.skip) or len(near.warm_up) > 2 * len(modules)
    variables = frozenset([near.variable.place] if near.variable else [])
    goal = Goal(variables, kind, module, needs_a_history=is_late)
    pace, threads = Pace(is_slow(runner)), len(near.compiles)
    found = _search(runner, modules, LEAST_SECONDS, pace, threads, goal, near.unwatched)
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
        plain = replace(schedule, preemptions=(), rounds=0)
        [control], varying = session.force([plain]), Varying()
        for module in {seen.module for seen in control.failures if seen.outcome == "different"}:
            if not session.is_program and runner.varies_alone(module):
                varying.add(session, module)
        runs = session.force([schedule], Conditions(unwinds=True))
        while len(runs) < times:
            runner.progress("forcing the schedule", len(runs), times)
            runs += session.force([schedule] * min(4 * len(session.lanes), times - len(runs)))
    return [min(varying.significant(session, r.failures), key=rank, default=None) for r in runs]


def _by_size(subjects: Sequence[Subject]) -> list[int]:
    """The modules' indices, quickest first. Size stands in for time, as it is the same each run."""
    sizes = [
        (len(s.baseline) * (2 if s.module.passes else 1), len(s.module.data)) for s in subjects
    ]
    return sorted(range(len(subjects)), key=sizes.__getitem__)


def _search(
    runner: Runner,
    modules: list[int],
    seconds: float,
    pace: Pace,
    threads: int,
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
        return unavailable(error)
    able = abilities(runner.toolchain)
    most = _MOST_ACCESSES if pace.is_slow and (able.is_python or able.is_program) else math.inf
    is_brief = bool(goal and not goal.needs_a_history)
    survey, unsound = Survey(session, findings.states, is_brief, most), {}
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
        _force_everything(session, survey, late_pairs, findings, goal, pace, threads)
    if findings.is_interrupted:
        session.deadline = time.monotonic()  # skip the slow look-up of source lines
        located = summary(session, survey, findings, unsound, time.monotonic() - start)
        raise InterruptedSearch(located)
    is_late = any(isinstance(doubt, OutOfTime) for doubt in findings.doubts)
    if is_late and not (findings.is_planned or session.is_program):
        findings.note(_not_varying(runner, survey.failures.values()))
    if (library := _to_leave_out(runner, findings)) and len(unwatched) < _MOST_UNWATCHED:
        left = seconds - (time.monotonic() - start)
        unwatched, python = (*unwatched, library), session.libraries.python
        return _search(runner, modules, left, pace, threads, goal, unwatched, python)
    return summary(session, survey, findings, unsound, time.monotonic() - start)


def _not_varying(runner: Runner, failures: Iterable[Observation]) -> list[Observation]:
    return [f for f in failures if f.outcome != "different" or not runner.varies_alone(f.module)]


def _refuse_a_dependence_on_order(session: Session, findings: Findings) -> None:
    """Raise Untraceable if the PTX depends on the order of the jobs, as any schedule would fail."""
    [outputs] = session.perform([methodcaller("in_reverse")])
    seen = (session.runner.observe(module, ptx) for module, ptx in outputs.items())
    if len(outputs) < len(session.runner.subjects) or any(each.failed for each in seen):
        findings.follows_order = True
        raise Untraceable("its PTX changes even when the jobs run one at a time, in another order")


def _force_everything(
    session: Session,
    survey: Survey,
    late_pairs: list[Pair],
    findings: Findings,
    goal: Goal | None,
    pace: Pace,
    threads: int,
) -> None:
    """Force schedules on processes, then on threads. No mutex cures a race between processes."""
    on_threads = Search(session, survey, findings, goal, pace, threads)
    on_threads.plan(late_pairs)
    if survey.writes_files and not (session.is_program or session.runner.is_only_for_threads):
        with session.paired() as paired:
            in_processes = Search(paired, survey, findings, goal, pace, threads)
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
            findings.varying.add(session, module)
            found.setdefault(
                module, f"the output of {path} varies by itself, so it may hide a race"
            )
        else:
            findings.note([seen])
            alone = {each.fault for each in session.record((), Compile(module)).failures}
            how = "under the tracer" if seen.fault in alone else "even with no thread switch"
            found.setdefault(module, reason := f"{path} fails ({seen.kind}) {how}")
            if seen.in_flight:  # the crash or hang kept later modules from being recorded
                findings.doubt(reason)
    return found
