"""Tests the compiler again without each of its own wide locks, to see whether they are needed."""

from collections.abc import Callable
from dataclasses import replace

from ptxstress.api.conclusion import with_error
from ptxstress.compilers.lifting import parts
from ptxstress.compilers.registry import abilities
from ptxstress.model.job import Interrupted, Job
from ptxstress.model.results import Result
from ptxstress.model.shared_state import STATE_CLASSES, OwnLock
from ptxstress.prose import own_locks
from ptxstress.trials.preflight import own_lock

_MOST_TRIED = 3


def without_each_lock(job: Job, result: Result, again: Callable[[Job], Result]) -> Result:
    """Test without each lock in turn, and add to ``result`` whether the lock is needed.

    The verdict stays that of the compiler as shipped. A lock that can go stays lifted while the
    next is tried, since either of two locks may be enough and then only one can go.
    """
    locks, lifted = list(result.locks), job.settings.lift
    if still_on := [lock.name for lock in locks if set(lock.parts) & set(parts(lifted))]:
        return with_error(result, f"--lift {still_on[0]}: the compiles still take that lock")
    # Generated names that vary would hide every wrong output from the search.
    names = (*job.settings.ignore_names, *filter(None, [result.suggested_names]))
    on_threads = replace(job.settings, ignore_names=names, modes=("serial", "threads"))
    try:
        if abilities(result.toolchain).own_lock and result.verdict:  # llvmlite ran without its lock
            lock = own_lock(result.toolchain, job.settings.compile_options)
            locks = [_answered(lock, result, result)] if lock else []
        for number, lock in enumerate(result.locks):
            if reason := lock.reason or _obstacle(job, result, locks[:number], lock):
                locks[number] = replace(lock, reason=reason)
                continue
            settings = replace(on_threads, lift=(*lifted, lock.name))
            without = again(replace(job, settings=settings, is_only_for_threads=True))
            locks[number] = _answered(lock, result, without)
            result = _with_guarded_state(result, locks[number], without)
            lifted = settings.lift if locks[number].needed is False else lifted
    except KeyboardInterrupt:
        result = own_locks.with_advice(replace(result, locks=tuple(locks), interrupted=True))
        raise Interrupted(result) from None
    return own_locks.with_advice(replace(result, locks=tuple(locks)))


def _obstacle(job: Job, result: Result, earlier: list[OwnLock], lock: OwnLock) -> str | None:
    by_hand = f"pass {own_locks.lifting(lock)}"
    if any(each.queues_compiles and each.needed is not False for each in earlier):
        return "a wider lock stays, which would hide what this one is for"
    if result.verdict != "no-race-found":
        return f"even with it, the verdict is {result.verdict}"
    if job.settings.time:
        return f"trying it would not fit into --time; {by_hand}"
    return f"only {_MOST_TRIED} locks are tried; {by_hand}" if len(earlier) >= _MOST_TRIED else None


def _with_guarded_state(result: Result, lock: OwnLock, without: Result) -> Result:
    """Add the state that ``lock`` guards and that was only seen in the run ``without`` it."""
    known = {state.symbol for state in result.shared_state}
    new = (s for s in without.shared_state if s.symbol in lock.guards and s.symbol not in known)
    guarded = (replace(state, class_="guarded", guard=lock.name) for state in new)
    states = sorted((*result.shared_state, *guarded), key=lambda s: STATE_CLASSES.index(s.class_))
    return replace(result, shared_state=tuple(states))


def _answered(lock: OwnLock, result: Result, without: Result) -> OwnLock:
    if any(set(each.parts) & set(lock.parts) for each in without.locks):
        return replace(lock, reason="the compiles still took it once it was lifted")
    if without.verdict == "no-race-found" and len(without.used) < len(result.used):
        return replace(lock, reason=f"without it, {without.excluded[0].path} was excluded")
    if without.verdict == "no-race-found" and without.basis != "stress-only":
        threads = without.widest("threads")
        plain = (s.symbol for s in without.shared_state if s.class_ == "unsynchronised")
        return replace(
            lock,
            needed=False,
            may_guard=tuple(plain),
            speedup=threads.speedup if threads else None,
            basis=without.basis,
            python_callers_only=without.python_callers_only,
        )
    if without.verdict != "lock-needed":
        return replace(lock, reason=own_locks.why_open(without))
    racy = [state for state in without.shared_state if state.class_ == "racy"]
    is_all = without.audit.status == "complete" and not without.unwatched
    is_all &= all(state.is_named for state in racy)
    users = (function for state in racy for function in state.accessors)
    return replace(
        lock,
        needed=True,
        guards=tuple(state.symbol for state in racy),
        may_guard=tuple(own_locks.suspects(without)),
        narrower=tuple(dict.fromkeys(users)) if is_all else (),
        failures=tuple(own_locks.failures(without)),
    )
