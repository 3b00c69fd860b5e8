"""Measures how much of a compile one of Python's locks covers, with no tracer."""

import sys
import time
from collections.abc import Callable

from ptxstress.injected.python_locks import CannotLift, NoLock, lift
from ptxstress.model.shared_state import OwnLock


class _Stopwatch(NoLock):
    """A stand-in lock that adds up the processor time for which it is held. For one thread only."""

    def __init__(self) -> None:
        self.seconds, self.location, self._depth = 0.0, "", 0

    def acquire(self, *arguments: object, **options: object) -> bool:
        frame = sys._getframe(1)
        self.location = self.location or f"{frame.f_code.co_filename}:{frame.f_lineno}"
        self.seconds -= 0 if self._depth else time.thread_time()
        self._depth += 1
        return True

    def release(self, *arguments: object) -> None:
        self._depth -= 1
        self.seconds += 0 if self._depth else time.thread_time()

    __enter__, __exit__ = acquire, release


def timed(name: str, compile_: Callable[[], object]) -> OwnLock | None:
    """Measure the share of ``compile_`` that holds the lock ``name``, which stays lifted after.

    Returns None if the lock cannot be lifted, or if the compile does not take it.
    """
    try:
        lift(name, watch := _Stopwatch())
    except CannotLift:
        return None
    start = time.thread_time()
    compile_()
    share = watch.seconds / (time.thread_time() - start)
    return OwnLock(name, watch.location, round(share, 2)) if watch.location else None
