"""Finds the state that compiles share, and the thread switches that break an output."""

import time
from contextlib import suppress
from dataclasses import dataclass, field

from ptxstress.compilers.registry import abilities
from ptxstress.locate import describe, plan, published, selection
from ptxstress.locate.addressing import schedule_of, span_of
from ptxstress.locate.audit import Auditor
from ptxstress.locate.controls import Breakage, FollowUp, Unproven, rank
from ptxstress.locate.ledger import Entry, Ledger, Proof
from ptxstress.locate.preloading import preloading
from ptxstress.locate.variables import Variable
from ptxstress.model.errors import PtxstressError
from ptxstress.model.settings import LockScope
from ptxstress.model.shared_state import Audit, Interleaving, Schedule, SharedState
from ptxstress.tracing.records import Gap, Switch, Untraceable, Variation
from ptxstress.tracing.session import Killed, Session
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import Runner
from ptxstress.worker import machine

_LEAST_SECONDS = 60.0
"""Ten times what LLVM takes on the corpus, so that a busy machine gives the same answer."""
_TRACING_FACTOR = 4
"""A module is compiled at most four times outside schedules: traced twice, warmed up, watched."""
_SCHEDULES = 60
"""About what a healthy LLVM calls for. Each compiles two of the smallest modules."""
_PROCESS_SECONDS = 0.05
_NEARBY_MODULES = 8
_NOTHING_NATIVE = (
    "the function stores to no shared memory from a native library in its own process, "
    "and Python's state cannot be traced"
)


@dataclass(frozen=True)
class Race:
    """A forced schedule that broke an output, and the variable at which it switches threads."""

    state: SharedState
    schedule: Schedule
    observation: Observation
    interleaving: Interleaving
    broken: int
    tried: int
    """Of the schedules tried on this variable, those that failed. The search stops at a proof."""
    at_fault: bool = True
    """False if the switch at this variable only exposes a race on state that was not traced."""
    lock_scope: LockScope | None = None
    """The least cure under which the schedule was forced again and passed."""


@dataclass(frozen=True)
class Located:
    audit: Audit
    shared_state: tuple[SharedState, ...] = ()
    """The worst class first."""
    races: tuple[Race, ...] = ()
    """One for each racy state. Where there is none, at most one that is not ``at_fault``."""
    touched: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """For each symbol, the traced modules whose compiles wrote it."""
    unexplained: tuple[Observation, ...] = ()
    """Where no race was proved: the failures that tracing met all the same."""
    traced: frozenset[int] = frozenset()
    """The modules of which every store was seen and every schedule tried."""
    gap: Gap | None = None
    """Why the audit is not complete: the time ran out, this machine cannot trace, this compiler
    cannot be traced, or ptxstress failed. ``audit.reason`` has the words."""
    seconds_needed: float | None = None
    """Where the time ran out: about how long the whole search would take."""
    holds_gil: bool = False
    """Shared state was touched by a thread that held Python's own lock."""


def locate(runner: Runner, seconds: float | None = None, *, is_thrifty: bool = False) -> Located:
    """Trace every module and search the schedules, for about ``seconds`` at most.

    Without ``seconds`` the limit follows the modules' compile times. Where tracing is denied,
    unsupported or cut short, the audit's status and reason say so. A search that ``is_thrifty``
    and has no small module ends at the first race, since every further schedule would be slow.
    """
    if not runner.subjects:
        return Located(Audit("unavailable", reason="there is no module to trace"), gap="compiler")
    start, has_small_module = time.monotonic(), any(map(selection.is_small, runner.subjects))
    runner.progress("warming up the tracer", 0, None)
    with preloading(runner.toolchain) as preload:
        try:
            budget = _budget(runner) if seconds is None else seconds
            session = Session(runner, range(len(runner.subjects)), budget, preload)
        except PtxstressError as error:
            gap = error.gap if isinstance(error, Untraceable) else "machine"
            killed = (error.observation,) if isinstance(error, Killed) else ()
            return Located(Audit("unavailable", reason=str(error)), unexplained=killed, gap=gap)
        with session:
            auditor = Auditor(session, is_thrifty and not has_small_module)
            auditor.run()
    return _located(runner, auditor, time.monotonic() - start)


def _budget(runner: Runner) -> float:
    return max(_LEAST_SECONDS, 2 * _expected_seconds(runner, _SCHEDULES))


def _expected_seconds(runner: Runner, schedules: int) -> float:
    seconds = [subject.seconds for subject in runner.subjects]
    tracing = _TRACING_FACTOR * sum(seconds) + _PROCESS_SECONDS * len(seconds)
    return (tracing + schedules * (2 * min(seconds) + _PROCESS_SECONDS)) / min(machine.cores(), 2)


def _located(runner: Runner, auditor: Auditor, spent: float) -> Located:
    ledger, traces = auditor.ledger, auditor.traces
    covered, total = ledger.coverage()
    doubts = list(dict.fromkeys([*ledger.doubts, *auditor.unsound.values()]))
    if not doubts and not ledger.entries and abilities(runner.toolchain).is_python:
        return Located(Audit("unavailable", reason=_NOTHING_NATIVE), gap="compiler")
    classes = {entry: class_ for entry in ledger.entries if (class_ := ledger.class_of(entry))}
    states, touched = describe.shared_state(classes, traces)
    ordered = sorted(set(states.values()), key=lambda s: (describe.severity(s.class_), s.symbol))
    races = _races(ledger, states)
    killed = [doubt.observation for doubt in doubts if isinstance(doubt, Killed)]
    paths = tuple(dict.fromkeys(runner.subjects[module].module.path for module in traces))
    audit, gap, needed = Audit("complete", covered, total, None, paths), None, None
    if doubts:
        first, *more = dict.fromkeys(map(str, doubts))
        reason, gap = f"{first} (and {len(more)} more)" if more else first, doubts[0].gap
        started = bool(traces or killed) or gap == "time"
        audit = Audit("partial" if started else "unavailable", covered, total, reason, paths)
    if gap == "time":
        left = _expected_seconds(runner, max(total, _SCHEDULES) - covered)
        needed = 2 * (spent + left)  # doubled, since phases that never began are only guessed at
    return Located(
        audit,
        tuple(ordered),
        races,
        touched,
        () if races else (*killed, *ledger.failures.values()),
        frozenset(() if ledger.doubts else traces.keys() - auditor.unsound.keys()),
        gap,
        needed,
        ledger.holds_gil,
    )


def force(runner: Runner, schedule: Schedule, times: int) -> list[Observation | None]:
    """Run one schedule ``times`` times, and return the failure of each run, or None.

    Raises PtxstressError where tracing is unavailable, or the schedule is for another build.
    """
    pair = schedule.first, schedule.second
    if not all(0 <= module < len(runner.subjects) for module in (*pair, *schedule.warm_up)):
        raise PtxstressError("the schedule names a module that is not there")
    results: list[Observation | None] = []
    with Session(runner, (*pair, *schedule.warm_up)) as session, session.after(schedule.warm_up):
        if (span := span_of(session, schedule, pair)) is None:
            raise PtxstressError("these modules do not write the schedule's object on the heap")
        run = Switch(span, schedule.access, *pair, onward=schedule.onward), Variation()
        while (done := len(results)) < times:
            runner.progress("forcing the schedule", done, times)
            runs = session.force([run] * min(session.lanes, times - done), unwinds=not done)
            results += [min(failures, key=rank, default=None) for _, failures in runs]
    return results


def first_race(runner: Runner, near: Schedule, kind: str) -> Race | None:
    """The first schedule on the variable of ``near`` that gives a failure of that ``kind``.

    The runner may hold other modules than ``near`` was found with; the first is the one in
    question. Raises as ``force`` does.
    """
    everything = range(len(runner.subjects))
    modules = selection.by_size(runner.subjects)[:_NEARBY_MODULES]
    if near.first in near.warm_up:
        warm_up = modules
    else:  # the race is in a first compile, which must stay one
        warm_up = [module for module in near.warm_up if module in everything[1:]]
    with Session(runner, everything) as session, session.after(warm_up):
        if (span := span_of(session, near, modules)) is None:
            return None
        variable = Variable(span, dict.fromkeys(modules, frozenset()))
        entry = Entry(variable, "repeat", session.names, is_on_heap=bool(near.place))
        for module in modules:
            with suppress(Untraceable):
                entry.censuses[module] = session.census({module: [span]})[module][span]
        planned = list(plan.at_each_access(variable, entry.censuses))
        if near.onward:
            planned = [one for _, its in published.fields(session, [entry], set()) for one in its]
        if not (broken := _first_breakage(session, entry, planned, kind)):
            return None
        pair = [broken.switch.first, broken.switch.second] if near.place else []
        traces = [result[0] for result in session.trace(pair) if isinstance(result, tuple)]
        proof = Proof(broken, schedule_of(session, broken.switch, span, traces), None)
    entry.proof, entry.broken = proof, 1
    return _race(entry, proof, describe.shared_state({entry: "racy"}, {})[0][entry])


def _first_breakage(
    session: Session, entry: Entry, planned: list[plan.Planned], kind: str
) -> Breakage | None:
    follow_up = FollowUp(session, asks_alone=False)
    planned = sorted(planned, key=lambda one: one.order)
    for done in range(0, len(planned), session.lanes):
        switches = [one.switch for one in planned[done : done + session.lanes]]
        runs = session.force([(switch, Variation()) for switch in switches])
        for switch, (forced, failures) in zip(switches, runs, strict=True):
            entry.tried += 1
            if forced.parked_at and (seen := next((f for f in failures if f.kind == kind), None)):
                broken = Breakage(switch._replace(access=forced.parked_at, ends=()), forced, seen)
                with suppress(Unproven):
                    if follow_up.is_real(broken):
                        return broken
    return None


def _race(entry: Entry, proof: Proof, state: SharedState) -> Race:
    events, variable = proof.broken.forced.events, entry.variable
    is_whole = proof.broken.switch.watched == variable.span
    return Race(
        state,
        proof.schedule,
        proof.broken.observation,
        Interleaving(
            state.symbol, describe.accesses(entry.names, events, variable.sites, is_whole)
        ),
        entry.broken,
        entry.tried,
        entry.proof is not None,
        proof.lock_scope,
    )


def _races(ledger: Ledger, states: dict[Entry, SharedState]) -> tuple[Race, ...]:
    proofs = [(entry, entry.proof) for entry in ledger.entries if entry.proof]
    if ledger.stray and not proofs:
        entry, proof = ledger.stray
        state = states.get(entry) or describe.shared_state({entry: "unsynchronised"}, {})[0][entry]
        return (_race(entry, proof, state),)
    races: dict[SharedState, Race] = {}
    for entry, proof in sorted(proofs, key=lambda proof: rank(proof[1].broken.observation)):
        if (state := states[entry]) not in races:
            races[state] = _race(entry, proof, state)
    return tuple(races.values())
