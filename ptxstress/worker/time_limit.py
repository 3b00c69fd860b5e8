"""Enforces ``--time`` as wall time, whichever step overruns.

Each step has its share of the time, and ends by itself. This is the backstop for one that cannot,
such as a single long compile. It raises an exception in the thread, which steps handle like Ctrl-C.
"""

import ctypes
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_GRACE_SECONDS, _GRACE_SHARE = 3.0, 0.1


class TimeIsUp(BaseException):
    pass


def last_moment(started: float, seconds: float | None) -> float:
    """The deadline for a budget of ``seconds``, with some grace for the compiles in flight."""
    return started + _GRACE_SECONDS + (1 + _GRACE_SHARE) * seconds if seconds else math.inf


@contextmanager
def time_limit(deadline: float) -> Iterator[None]:
    """Raise TimeIsUp in the block when the monotonic clock reaches ``deadline``."""
    if deadline - time.monotonic() > threading.TIMEOUT_MAX:
        yield
        return
    thread, raise_in = (
        ctypes.c_ulong(threading.get_ident()),
        ctypes.pythonapi.PyThreadState_SetAsyncExc,
    )
    is_armed, lock = True, threading.Lock()

    def interrupt() -> None:
        with lock:
            if is_armed:
                raise_in(thread, ctypes.py_object(TimeIsUp))

    timer = threading.Timer(max(0, deadline - time.monotonic()), interrupt)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        with lock:
            is_armed = False
        timer.cancel()
