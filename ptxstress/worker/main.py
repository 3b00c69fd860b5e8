"""The worker's main loop, which performs tasks until the parent closes the pipe."""

import os
import resource
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from ptxstress.model.errors import PtxstressError
from ptxstress.native import crash_trap, python_stacks
from ptxstress.worker.death import limit_reached
from ptxstress.worker.protocol import Channel, Finished


def main(
    requests: int, replies: int, crashes: int | None = None, python_frames: int | None = None
) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a KeyboardInterrupt would look like a crash
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are expected, and cores are huge
    os.set_inheritable(replies, False)
    if crashes is not None:
        os.set_inheritable(crashes, False)
        crash_trap.arm(crashes)
    if python_frames is not None:
        python_stacks.arm(python_frames)
    channel = Channel(requests, replies)
    while (task := channel.receive()) is not None:
        with reporting(channel):
            task.perform(channel)
        channel.send(Finished())
    leave(0)


@contextmanager
def reporting(channel: Channel) -> Iterator[None]:
    """Report any error in the block and end the process, so that no thread's work is lost."""
    try:
        with crash_trap.spare_stack():
            yield
    except PtxstressError as error:
        if limit := limit_reached(str(error)):
            error.args = (f"{error}, {limit}",)
        channel.send(Finished(error))
        leave(0)
    except BaseException:
        traceback.print_exc()
        leave(1)


def leave(status: int) -> NoReturn:
    """Exit without running destructors, which a race may have left unsafe."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)
