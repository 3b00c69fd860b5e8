"""Provokes thread switches from outside the process under test.

Left alone, the system lets a thread finish a whole compile of a few milliseconds before it runs the
next, so few compiles overlap and few are preempted inside a race's window. So a thread here wakes
often on each core. Each time, it displaces the running thread, and the scheduler then picks the one
that has had the least time. No signal reaches the compiler, so none of its system calls is cut
short.
"""

import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from ptxstress.worker import machine
from ptxstress.worker.protocol import Channel

_PERIOD_SECONDS = 3e-4
"""About a tenth of a small compile. With their cache misses, the switches cost 20% in speed."""


@dataclass(frozen=True)
class ProvokeSwitches:
    """The task of waking on every core, again and again, until the worker is closed."""

    def perform(self, channel: Channel) -> None:
        for core in machine.core_numbers():
            threading.Thread(target=_wake_for_ever, args=(core,), daemon=True).start()


def _wake_for_ever(core: int) -> None:
    with suppress(AttributeError, OSError):
        os.sched_setaffinity(0, {core})
    while True:
        time.sleep(_PERIOD_SECONDS)
