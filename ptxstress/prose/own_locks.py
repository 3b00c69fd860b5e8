"""The report's advice on whether each of the compiler's own locks is needed."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from ptxstress.compilers.registry import abilities
from ptxstress.model.results import Result
from ptxstress.model.shared_state import OwnLock, When
from ptxstress.model.words import join

_NAMED, _SUSPECTS = 4, 12


def lifting(lock: OwnLock) -> str:
    return " ".join(f"--lift {shlex.quote(part)}" for part in lock.parts)


def without_waiting(result: Result) -> Result:
    """Zero the overlap counts if one lock covers most of a compile, since the calls only queued."""
    if not any(lock.queues_compiles for lock in result.locks):
        return result
    modes = (
        replace(mode, overlapped=0, peak=1) if mode.mode == "threads" else mode
        for mode in result.modes
    )
    modules = (replace(m, threaded=replace(m.threaded, overlapped=0)) for m in result.modules)
    return replace(result, modes=tuple(modes), modules=tuple(modules))


def with_advice(result: Result) -> Result:
    added = tuple(sentence for lock in result.locks for sentence in _sentences(result, lock))
    return replace(result, advice=(*result.advice, *added), caveats=(*result.caveats, *added))


def _sentences(result: Result, lock: OwnLock) -> Iterator[str]:
    able = abilities(result.toolchain)
    it = f"{lock.name} (taken at {lock.location}, and held for {lock.share:.0%} of a compile)"
    if lock.needed is None:
        reason = lock.reason or "the run was interrupted"
        yield f"Keep {it} for now. Nothing shows that it can go: {reason}."
    elif lock.needed and able.own_lock:  # the report already shows the failures without it
        yield f"Keep {it}." + (f" It guards {join(lock.guards, _NAMED)}." if lock.guards else "")
    elif lock.needed:
        yield f"Keep {it}."
        yield from lock.failures
        if lock.narrower:
            yield (
                "A narrower lock would do, if each compile holds it without a break from its first "
                f"use of that state to its last. Those uses are in {join(lock.narrower)}."
            )
        yield f"To check a change against this, pass {lifting(lock)}."
    else:
        speed = f", and threads ran at {lock.speedup:.1f}× serial speed" if lock.speedup else ""
        where = " for compiles that share no context" if able.has_stages else ""
        yield f"The lock {it} can go{where}. No race was found without it{speed}."
        if lock.python_callers_only and not result.python_callers_only:
            yield "Without it, the GIL may be all that keeps the compiler's native code apart."
        if lock.basis != "traced":
            how = "" if able.own_lock else f" To see what it left out, pass {lifting(lock)}."
            yield f"The search without it did not see everything, so it may miss a race.{how}"
        if lock.may_guard and not able.own_lock:
            yield f"Compiles then write {join(lock.may_guard, _NAMED)} with no lock or atomic."
        if any(other.needed for other in result.locks):
            yield "That holds while the other locks stay."


def failures(without: Result) -> Iterator[str]:
    """What went wrong once the lock was lifted: a sentence for each cause."""
    racy = [state for state in without.shared_state if state.class_ == "racy"]
    for state in racy:
        where = f", at {join(state.locations, _NAMED)}" if state.locations else ""
        users = f", which is used in {join(state.accessors, _NAMED)}" if state.is_named else ""
        yield f"It guards {state.symbol}{users}{where}."
    errors = [finding for finding in without.findings if finding.severity == "error"]
    for finding in errors:
        replay = f" (ptxstress replay {shlex.quote(finding.bundle)})" if finding.bundle else ""
        yield f"Without it: {finding.summary}{replay}."
    # A program's lock may also guard its queue of jobs, which no schedule tests.
    if without.lock_scope == "first-use" and not abilities(without.toolchain).is_program:
        yield "It is only needed until one compile has finished."
    if untried := suspects(without):
        yield (
            f"The search without it was cut short, so it may also guard {join(untried, _SUSPECTS)}."
            " The JSON lists them all."
        )
    elif without.audit.status != "complete" or without.unwatched:
        yield "The search without it did not see everything, so it may guard more."


def suspects(without: Result) -> list[str]:
    """The open state with no other lock. Named and often written state comes first."""
    states = [s for s in without.shared_state if s.class_ == "open" and s.writers and not s.guard]
    states.sort(key=lambda state: ("+0x" in state.symbol, get_args(When).index(state.when)))
    return [state.symbol for state in states]


def why_open(without: Result) -> str:
    if without.error:
        return f"it could not be lifted ({without.error})"
    if without.verdict == "no-race-found":
        return "without it, only stress could be run"
    return f"without it, the verdict is {without.verdict}"
