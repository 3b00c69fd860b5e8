"""Asks, of each lock that serialises the compiles, what happens without it."""

from collections.abc import Callable
from dataclasses import replace

from ptxstress.compilers.registry import abilities
from ptxstress.model.job import Interrupted, Job
from ptxstress.model.results import Result
from ptxstress.model.shared_state import OwnLock
from ptxstress.prose import own_locks
from ptxstress.trials.preflight import own_lock

_MOST_TRIED = 3


def without_each_lock(job: Job, result: Result, again: Callable[[Job], Result]) -> Result:
    """``result``, whose verdict stays that of the compiler as shipped, with its locks' answers.

    A lock that can go stays lifted while the next is tried, since each may have stood in for the
    other.
    """
    locks, lifted = list(result.locks), job.settings.lift
    try:
        if abilities(result.toolchain).has_own_lock and result.verdict:  # it ran lifted
            lock = own_lock(result.toolchain, job.settings.compile_options)
            locks = [_answered(lock, result)] if lock else []
        for number, lock in enumerate(result.locks):
            if reason := lock.reason or _obstacle(job, result, number):
                locks[number] = replace(lock, reason=reason)
                continue
            settings = replace(job.settings, lift=(*lifted, lock.name), modes=("serial", "threads"))
            locks[number] = _answered(
                lock, again(replace(job, settings=settings, is_only_for_threads=True))
            )
            lifted = settings.lift if locks[number].needed is False else lifted
    except KeyboardInterrupt:
        result = own_locks.with_advice(replace(result, locks=tuple(locks), interrupted=True))
        raise Interrupted(result) from None
    return own_locks.with_advice(replace(result, locks=tuple(locks)))


def _obstacle(job: Job, result: Result, number: int) -> str | None:
    by_hand = f"pass {own_locks.lifting(result.locks[number])}"
    if result.verdict != "no-race-found":
        return "the compiler is not cleared even with it"
    if job.settings.time:
        return f"trying it would not fit into --time; {by_hand}"
    return f"only {_MOST_TRIED} locks are tried; {by_hand}" if number >= _MOST_TRIED else None


def _answered(lock: OwnLock, without: Result) -> OwnLock:
    if any(set(each.parts) & set(lock.parts) for each in without.locks):
        return replace(lock, reason="the compiles still took it once it was lifted")
    if without.verdict == "no-race-found":
        threads = without.widest("threads")
        return replace(lock, needed=False, speedup=threads.speedup if threads else None)
    if without.verdict != "lock-needed":
        return replace(lock, reason=own_locks.why_open(without))
    racy = [state for state in without.shared_state if state.class_ == "racy"]
    is_all = without.audit.status == "complete" and not without.unwatched
    users = (function for state in racy for function in state.accessors)
    return replace(
        lock,
        needed=True,
        guards=tuple(state.symbol for state in racy),
        narrower=tuple(dict.fromkeys(users)) if is_all else (),
        failures=tuple(own_locks.failures(without)),
    )
