"""Backtraces of a process that crashed or hung. They are an extra: none is no error."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path

from ptxstress.model.backtraces import Backtrace, Frame
from ptxstress.native import processes, ptrace
from ptxstress.native.crash_trap import Crash
from ptxstress.native.mappings import code_files
from ptxstress.native.symbols import library
from ptxstress.native.unwinder import Call, Read, Unwinder

Stack = Sequence[Call]

_DEPTH = 64
"""The calls kept of each stack. LLVM's go about 40 deep, unless it recurses."""
_RUNTIME = re.compile(r"/(libc|libpthread|libffi|ld|(lib)?python\d*)[-.][^/]*$|/lib-dynload/")

log = logging.getLogger(__name__)


class Walker:
    """Takes the stacks of stopped threads, and reads each process's libraries once."""

    def __init__(self) -> None:
        self._unwinders: dict[int, Unwinder] = {}

    def stack(self, thread: int, registers: Callable[[Read], bytes]) -> Stack:
        try:
            process = processes.process_of(thread)
            with Path(f"/proc/{thread}/mem").open("rb", buffering=0) as memory:

                def read(address: int, size: int) -> bytes:
                    return os.pread(memory.fileno(), size, address)

                if process not in self._unwinders:
                    self._unwinders[process] = Unwinder(code_files(thread))
                return self._unwinders[process].calls(registers(read), read)
        except Exception as error:  # denied, gone, short of memory, or tables that drgn rejects
            log.info("no backtrace of thread %d: %r", thread, error)
            return ()

    def traced_stack(self, thread: int) -> Stack:
        """Of a thread that stands in a ptrace stop of ours."""
        return self.stack(thread, lambda read: bytes(ptrace.registers(thread)))


def of_tree(pid: int, crashes: Sequence[Crash] = ()) -> tuple[Backtrace, ...]:
    """Of a process that is about to be killed, and its descendants. A crashed thread is first."""
    walker = Walker()
    stacks = {crash.thread: walker.stack(crash.thread, crash.registers) for crash in crashes}
    for process in [*processes.descendants(pid), pid] if ptrace.IS_SUPPORTED else []:
        for thread in processes.threads(process):
            if thread not in stacks:
                with _stopped(process, thread) as is_stopped:
                    stacks[thread] = walker.traced_stack(thread) if is_stopped else ()
    return named(list(stacks.values()), first_crashed=bool(crashes))


def named(stacks: Sequence[Stack], *, first_crashed: bool) -> tuple[Backtrace, ...]:
    """Without the calls by which Python and the C runtime start a thread, or threads of only such.

    The first stack always stays if it crashed, and so does one stack if no other would.
    """
    if first_crashed and not stacks[0]:
        return ()  # another thread's would pass for it
    kept = [_own_part(stack) for stack in stacks]
    if first_crashed and not kept[0]:
        kept[0] = stacks[0]
    kept = [stack for stack in kept if stack] or [stack for stack in stacks if stack][-1:]
    try:
        return tuple(tuple(_frames(stack[:_DEPTH])) for stack in kept)
    except MemoryError:
        return ()


def with_python(stack: Stack, pythons: Backtrace) -> Backtrace:
    """The calls of native code, and then the frames of the Python code that called it."""
    return (*_frames(_own_part(stack)[:_DEPTH]), *pythons)


def _own_part(stack: Stack) -> Stack:
    def is_runtime(call: Call) -> bool:
        return call.path is None or bool(_RUNTIME.search(call.path))

    return list(dropwhile(is_runtime, reversed(stack)))[::-1]


def _frames(calls: Iterable[Call]) -> Iterator[Frame]:
    for call in calls:
        if call.path:
            yield from library(call.path).frames(call.offset)
        else:
            yield Frame(f"{call.address:#x}", "no library")


@contextmanager
def _stopped(process: int, thread: int) -> Iterator[bool]:
    try:
        ptrace.request(ptrace.SEIZE, thread)
    except OSError as error:
        log.info("cannot stop thread %d: %s", thread, error.strerror)
        yield False
        return
    try:
        ptrace.request(ptrace.INTERRUPT, thread)
        # WNOWAIT leaves a process's exit status to whoever started it.
        os.waitid(os.P_PID, thread, os.WSTOPPED | os.WEXITED | os.WNOWAIT | ptrace.WALL)
    except OSError:
        yield False
    else:
        yield True
    finally:
        try:
            ptrace.request(ptrace.DETACH, thread)
        except OSError:  # it was killed meanwhile, and its process cannot end until we reap it
            if thread != process:
                os.waitpid(thread, ptrace.WALL)
