"""The Python frames of each thread of a worker that has crashed or hung.

``faulthandler`` prints them from a signal handler, which needs neither the GIL nor the heap.
"""

import faulthandler
import os
import re
import select
import signal
import time
from contextlib import suppress
from itertools import takewhile
from pathlib import PurePath

from ptxstress.model.backtraces import Backtrace, Frame

_SIGNAL = signal.SIGUSR2
_PATIENCE, _PAUSE = 3.0, 0.03
_ENDINGS = (b'"<string>", line 1 in <module>\n', b"\n...\n")
"""How faulthandler's dump ends: with the main thread, or with dots if it was cut short."""
_THREAD = re.compile(r"(?im)^(?:current )?thread 0x([0-9a-f]+) .*\n((?:  .*\n)*)")
_FRAME = re.compile(r'File "(.*)", line ([0-9]+) in (.*)')
_OURS = f"{PurePath(__file__).parents[1]}/"


def arm(descriptor: int) -> None:
    """Make this process and its forks write their Python stacks to the pipe on ``_SIGNAL``."""
    os.set_inheritable(descriptor, False)
    faulthandler.register(_SIGNAL, descriptor, all_threads=True)


def of_process(process: int, descriptor: int) -> dict[int, Backtrace]:
    """Each thread's Python frames, by its ``pthread_t``. A stopped process is set running."""
    written, poll, end = b"", select.poll(), time.monotonic() + _PATIENCE
    poll.register(descriptor, select.POLLIN)
    with suppress(OSError):
        os.kill(process, _SIGNAL)
        while time.monotonic() < end and not written.endswith(_ENDINGS):
            os.kill(process, signal.SIGCONT)  # each further thread that crashes stops it again
            if poll.poll(1000 * _PAUSE) and (more := os.read(descriptor, 1 << 16)):
                written, end = written + more, time.monotonic() + _PATIENCE
    found = {}
    for thread, lines in _THREAD.findall(written.decode(errors="replace")):
        rows = takewhile(lambda row: not row[0].startswith(_OURS), _FRAME.findall(lines))
        frames = (Frame(name, PurePath(file).name, f"{file}:{line}") for file, line, name in rows)
        found[int(thread, 16)] = tuple(frames)
    return found
