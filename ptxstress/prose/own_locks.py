"""The closing lines on the compiler's own locks."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from ptxstress.model.results import Result
from ptxstress.model.shared_state import OwnLock
from ptxstress.model.words import join

_NAMED = 4


def quoted(lock: OwnLock) -> str:
    return shlex.quote(lock.name)


def with_advice(result: Result) -> Result:
    added = tuple(sentence for lock in result.locks for sentence in _sentences(lock))
    return replace(result, advice=(*result.advice, *added), caveats=(*result.caveats, *added))


def _sentences(lock: OwnLock) -> Iterator[str]:
    it = f"{lock.name} (taken at {lock.location}, and held for {lock.share:.0%} of a compile)"
    if lock.needed is None:
        reason = lock.reason or "the run was interrupted"
        yield f"Keep {it} for now. Nothing shows that it can go: {reason}."
    elif lock.needed:
        yield f"Keep {it}."
        yield from lock.failures
        yield f"To check a change against this, pass --lift {quoted(lock)}."
    else:
        speed = f", and threads ran at {lock.speedup:.1f}× serial speed" if lock.speedup else ""
        yield f"The lock {it} can go. No race was found without it{speed}."


def failures(without: Result) -> Iterator[str]:
    """What went wrong once the lock was lifted: a sentence for each cause."""
    racy = [state for state in without.shared_state if state.class_ == "racy"]
    for state in racy:
        where = f", at {join(state.locations, _NAMED)}" if state.locations else ""
        yield f"It guards {state.symbol}, which is used in {join(state.accessors, _NAMED)}{where}."
    errors = [finding for finding in without.findings if finding.severity == "error"]
    for finding in errors:
        replay = f" (ptxstress replay {shlex.quote(finding.bundle)})" if finding.bundle else ""
        yield f"Without it: {finding.summary}{replay}."
    if without.lock_scope == "first-use":
        yield "It is only needed until one compile has finished."
    if without.audit.status != "complete":
        yield "The search without it was not complete, so it may guard more."


def why_open(without: Result) -> str:
    if without.error:
        return f"it could not be lifted ({without.error})"
    return f"without it, the verdict is {without.verdict}"
