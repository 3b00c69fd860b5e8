"""Finds the globals that compiles share, and the thread switches that break an output."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from ptxstress.compilers.registry import abilities
from ptxstress.locate import describe, selection
from ptxstress.locate.audit import Auditor
from ptxstress.locate.controls import Breakage, Controls, rank
from ptxstress.locate.describe import Classified
from ptxstress.locate.hunt import Hunt
from ptxstress.locate.preloading import preloading
from ptxstress.locate.records import Attempt, Untraceable
from ptxstress.locate.session import Session, WorkerLost
from ptxstress.locate.symbols import Names
from ptxstress.locate.variables import Variable
from ptxstress.model.errors import PtxstressError
from ptxstress.model.settings import LockScope
from ptxstress.model.shared_state import Audit, Interleaving, Schedule, SharedState
from ptxstress.trials.classifier import Observation
from ptxstress.trials.runner import Runner

_NOTHING_NATIVE = (
    "the function writes no global of any native library in its own process, and Python's "
    "state cannot be traced"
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
    gap: Literal["time", "machine", "compiler", "bug"] | None = None
    """Why the audit is not complete: the time ran out, this machine cannot trace, this compiler
    cannot be traced, or ptxstress failed. ``audit.reason`` has the words."""
    seconds_needed: float | None = None
    """Where the time ran out: about how long the whole search would take."""
    holds_gil: bool = False
    """Shared state was touched by a thread that held Python's own lock."""


def locate(runner: Runner, seconds: float | None = None) -> Located:
    """Audit the toolchain's globals and search their schedules, for about ``seconds`` at most.

    Where tracing is denied, unsupported or cut short, the audit's status and reason say so.
    """
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    if not (modules := selection.choose(runner.subjects)):
        return Located(Audit("unavailable", reason="there is no module to trace"))
    runner.progress("warming up the tracer", 0, None)
    with preloading(runner.toolchain) as preload:
        try:
            session = Session(runner, modules, meanwhile=preload)
        except PtxstressError as error:
            failures = error.failures if isinstance(error, WorkerLost) else ()
            return Located(Audit("unavailable", reason=str(error)), unexplained=failures)
        with session:
            session.deadline = deadline
            auditor = Auditor(session, modules)
            auditor.run()
    audit = auditor.audit()
    silent = audit.status == "complete" and not any(auditor.writes.values())
    if silent and abilities(runner.toolchain).is_python:
        return Located(Audit("unavailable", reason=_NOTHING_NATIVE))
    found = auditor.classified()
    states = describe.shared_state(session, found)
    touched: dict[str, tuple[int, ...]] = {}
    for item in found:
        symbol = states[item.variable.span].symbol
        touched[symbol] = tuple(sorted({*touched.get(symbol, ()), *item.variable.writers}))
    ordered = sorted(set(states.values()), key=lambda s: (describe.severity(s.class_), s.symbol))
    races = tuple(_races(session, auditor, states))
    return Located(audit, tuple(ordered), races, touched, () if races else auditor.failures())


def force(runner: Runner, schedule: Schedule, times: int) -> list[Observation | None]:
    """Run one schedule ``times`` times, and return the failure of each run, or None.

    Raises PtxstressError where tracing is unavailable, or the schedule is for another build.
    """
    pair = schedule.first, schedule.second
    if not all(0 <= module < len(runner.subjects) for module in (*pair, *schedule.warm_up)):
        raise PtxstressError("the schedule names a module that is not there")
    results = []
    with Session(runner, schedule.warm_up, pair) as session:
        span = session.span_of(schedule)
        for done in range(times):
            runner.progress("forcing the schedule", done, times)
            _, failures = session.force(span, Attempt(schedule.access, *pair))
            results.append(min(failures, key=rank, default=None))
    return results


def first_race(runner: Runner, near: Schedule, kind: str) -> Race | None:
    """The first schedule on the variable of ``near`` that gives a failure of that ``kind``.

    The runner may hold other modules than ``near`` was found with. Raises as ``force`` does.
    """
    modules = selection.choose(runner.subjects)
    with Session(runner, modules) as session:
        span = session.span_of(near)
        variable = Variable(span, frozenset(), frozenset(), tuple(modules))
        hunt = Hunt(session, Controls(session, thorough=False), variable)
        for module in modules:
            with suppress(Untraceable):
                hunt.censuses[module] = session.census(module, [span], None)[span]
        hunt.replan()
        hunt.search_for(kind, near.access)
    if hunt.proof is None:
        return None
    states = describe.shared_state(session, [Classified(variable, hunt.sites, "racy")])
    return _race(session, hunt, hunt.proof, states[span])


def _race(session: Session, hunt: Hunt, broken: Breakage, state: SharedState) -> Race:
    events, names = broken.forced.events, Names(session.images)
    stores = hunt.variable.sites | {event.site for event in events if event.wrote}
    return Race(
        state,
        session.schedule(broken.span, broken.attempt),
        broken.observation,
        Interleaving(state.symbol, describe.accesses(names, events, stores)),
        hunt.broken or len(hunt.strays),
        hunt.tried,
        at_fault=hunt.proof is not None,
    )


def _races(session: Session, auditor: Auditor, states: dict[range, SharedState]) -> list[Race]:
    if auditor.stray:
        hunt, broken = auditor.stray
        unfinished = Classified(hunt.variable, hunt.sites, "unsynchronised")
        state = (describe.shared_state(session, [unfinished]) | states)[broken.span]
        return [_race(session, hunt, broken, state)]
    proofs = [(hunt, hunt.proof) for hunt in auditor.hunts if hunt.proof]
    races: dict[SharedState, Race] = {}
    for hunt, broken in sorted(proofs, key=lambda proof: rank(proof[1].observation)):
        if (state := states[broken.span]) not in races:
            races[state] = _race(session, hunt, broken, state)
    return list(races.values())
