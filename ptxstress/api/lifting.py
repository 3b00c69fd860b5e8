"""Asks, of each lock that serialises the compiles, what happens without it."""

from collections.abc import Callable
from dataclasses import replace

from ptxstress.compilers.registry import abilities
from ptxstress.model.job import Interrupted, Job
from ptxstress.model.results import Result
from ptxstress.model.shared_state import OwnLock
from ptxstress.prose import own_locks

_MOST_TRIED = 3


def without_each_lock(job: Job, result: Result, again: Callable[[Job], Result]) -> Result:
    """``result``, whose verdict stays that of the compiler as shipped, with its locks' answers."""
    locks = list(result.locks)
    try:
        for number, lock in enumerate(locks):
            if reason := lock.reason or _obstacle(job, result, number):
                locks[number] = replace(lock, reason=reason)
            else:
                lift = (*job.settings.lift, lock.name)
                settings = replace(job.settings, lift=lift, modes=("serial", "threads"))
                locks[number] = _answered(lock, again(replace(job, settings=settings)))
    except KeyboardInterrupt:
        result = own_locks.with_advice(replace(result, locks=tuple(locks), interrupted=True))
        raise Interrupted(result) from None
    return own_locks.with_advice(replace(result, locks=tuple(locks)))


def _obstacle(job: Job, result: Result, number: int) -> str | None:
    by_hand = f"pass --lift {own_locks.quoted(result.locks[number])}"
    if abilities(result.toolchain).is_program:
        return "only a function's locks can be lifted, so give the compiler to ptxstress run"
    if result.verdict != "no-race-found":
        return "the compiler is not cleared even with it"
    if job.settings.time:
        return f"that would not fit into --time; {by_hand}"
    return f"only {_MOST_TRIED} locks are; {by_hand}" if number >= _MOST_TRIED else None


def _answered(lock: OwnLock, without: Result) -> OwnLock:
    if any(each.name == lock.name for each in without.locks):
        return replace(lock, reason="the compiles still took it once it was lifted")
    if without.verdict == "no-race-found":
        threads = without.widest("threads")
        return replace(lock, needed=False, speedup=threads.speedup if threads else None)
    if without.verdict != "lock-needed":
        return replace(lock, reason=own_locks.why_open(without))
    racy = [state for state in without.shared_state if state.class_ == "racy"]
    return replace(
        lock,
        needed=True,
        guards=tuple(state.symbol for state in racy),
        failures=tuple(own_locks.failures(without)),
    )
