"""The result of a search: its races, the shared state, and what was left unseen."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ptxstress.compilers.registry import abilities
from ptxstress.explore import describe, forced_table, own_locks
from ptxstress.explore.blame import rank
from ptxstress.explore.durations import seconds_needed
from ptxstress.explore.findings import Findings, Proof
from ptxstress.explore.survey import Survey
from ptxstress.judgement.caching import Cache
from ptxstress.judgement.schedules import least_cure
from ptxstress.model.errors import Gap, PtxstressError
from ptxstress.model.evidence import StateEvidence, Suspect
from ptxstress.model.schedule import Schedule
from ptxstress.model.settings import LockScope
from ptxstress.model.shared_state import (
    STATE_CLASSES,
    Audit,
    Interleaving,
    OwnLock,
    SharedState,
    Unwatched,
)
from ptxstress.sensors.errors import UnguardedQueue, Untraceable
from ptxstress.sensors.native.outcomes import Killed
from ptxstress.sensors.native.session import Session
from ptxstress.trials.classifier import Observation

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
        "a compile sets a trace function, switches greenlets, starts a thread with _thread or "
        "looks up a variable with in_dll",
    ),
    "gathers": Unwatched(
        "some vector instructions", "a compile runs one that gathers or scatters at many addresses"
    ),
    "runs-its-files": Unwatched(
        "the start of some programs", "a compile runs a file that a compile has written"
    ),
    "works-outside-jobs": Unwatched(
        "some of the threads' work",
        "the program's threads do much before, between or after their jobs",
    ),
    "busy-first-thread": Unwatched(
        "the first thread",
        "it takes no job, but does much, or changes what the other threads use, while they work",
    ),
    "other-pools": Unwatched(
        "some of the program's threads",
        "it has a second pool of them, in the same process or in another, and only one is searched",
    ),
}
_TOO_BUSY = "it touches shared memory too often to be searched"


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
    has_unsearched_files: bool = False
    """The compiles write files that two processes were not tried on. Those may lie in a folder of
    ``--real-dir``, or be written at an expiry."""

    @property
    def has_a_disk_cache(self) -> bool:
        return self.cache is not None and self.cache.kind == "disk"


def unavailable(error: PtxstressError) -> Located:
    queue = StateEvidence(symbol="the queue of jobs", untried=1, untried_with_no_lock=1)
    return Located(
        Audit("unavailable", reason=str(error)),
        states=(queue,) if isinstance(error, UnguardedQueue) else (),
        unexplained=(error.observation,) if isinstance(error, Killed) else (),
        unwatched=(Unwatched("the compiler", str(error)),),
        gap=error.gap if isinstance(error, Untraceable) else "machine",
    )


def summary(
    session: Session, survey: Survey, findings: Findings, unsound: dict[int, str], spent: float
) -> Located:
    runner, recorded = session.runner, survey.recorded
    if findings.doubts and not recorded and findings.doubts[0].gap != "time":
        return replace(unavailable(findings.doubts[0]), follows_order=findings.follows_order)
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
    may_write_real_dirs = bool(runner.options.real_dirs and "writes-files" in survey.outside)
    has_unsearched_files = may_write_real_dirs or findings.writes_files_late
    if may_write_real_dirs:
        unwatched.append(
            Unwatched("the folders of --real-dir", "their files are no part of the view")
        )
    if session.is_program:  # jobs were recorded, and it is not known which file each one writes
        recorded, described = list(range(len(runner.subjects))), replace(described, touched={})
    unwatched += [Unwatched(name, _TOO_BUSY) for name in session.unwatched]
    paths = tuple(dict.fromkeys(runner.subjects[module].module.path for module in sorted(recorded)))
    history = max((each.position + 1 for each in survey.samples), default=0)
    audit = Audit("complete", findings.tried, findings.planned, None, paths, history)
    gap, needed = None, None
    if doubts:
        first, *more = dict.fromkeys(map(str, doubts))
        reason, gap = f"{first} (and {len(more)} more)" if more else first, doubts[0].gap
        audit = replace(audit, status="partial", reason=reason)
    if gap == "time":
        needed = seconds_needed(runner, spent, findings.tried, findings.planned)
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
        findings.has_tried_processes and not (has_unsearched_files or "writes-files" in outside),
        is_users_code and "writes-files" in outside,
        own_locks.serialising(session.names, survey.on_used_threads, has_a_cache)
        if is_users_code
        else (),
        has_unsearched_files=has_unsearched_files,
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
        same = {key: s.symbol for key, s in described.states.items() if s in (first, *others)}
        rows = forced_table.rows(session.names, proof.broken.run.accesses, same)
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
