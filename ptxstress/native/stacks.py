"""Backtraces of a process that crashed or hung. Failing to get them is never an error."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path

from ptxstress.model.backtraces import Backtrace, Frame
from ptxstress.native import processes, ptrace, python_stacks
from ptxstress.native.crash_trap import Crash
from ptxstress.native.mappings import code_files
from ptxstress.native.symbols import library
from ptxstress.native.unwinder import Call, Read, Unwinder

Stack = Sequence[Call]

_DEPTH = 64
"""How many frames of a stack are kept. LLVM's stacks are about 40 deep, unless it recurses."""
_INNERMOST = 2
"""How many native frames are kept of a crash in the interpreter, where Python's frames say more."""
_LARGEST_STACK = 64 << 20
_RUNTIME = re.compile(r"/(libc|libpthread|libffi|ld|(lib)?python\d*)[-.][^/]*$|/lib-dynload/")

log = logging.getLogger(__name__)


class Walker:
    """Takes the stacks of stopped threads, and reads each process's libraries once."""

    def __init__(self) -> None:
        self._unwinders: dict[int, Unwinder] = {}
        self.stack_pointers: dict[int, int] = {}

    def stack(self, thread: int, registers: Callable[[Read], bytes]) -> Stack:
        try:
            process = processes.process_of(thread)
            with Path(f"/proc/{thread}/mem").open("rb", buffering=0) as memory:

                def read(address: int, size: int) -> bytes:
                    return os.pread(memory.fileno(), size, address)

                if process not in self._unwinders:
                    self._unwinders[process] = Unwinder(code_files(thread))
                saved = registers(read)
                self.stack_pointers[thread] = ptrace.Registers.from_buffer_copy(saved).rsp
                return self._unwinders[process].calls(saved, read)
        except Exception as error:  # denied, gone, short of memory, or tables that drgn rejects
            log.info("no backtrace of thread %d: %r", thread, error)
            return ()

    def traced_stack(self, thread: int) -> Stack:
        """The stack of a thread that this process holds in a ptrace stop."""
        return self.stack(thread, lambda read: bytes(ptrace.registers(thread)))


def of_tree(
    pid: int, crashes: Sequence[Crash] = (), python_pipe: int | None = None
) -> tuple[Backtrace, ...]:
    """The backtraces of a process and its descendants, which are about to be killed.

    A crashed thread comes first. If ``python_pipe`` is the pipe that ``python_stacks`` was armed
    with, each thread's Python frames follow its native ones.
    """
    walker = Walker()
    stacks = {crash.thread: walker.stack(crash.thread, crash.registers) for crash in crashes}
    for process in [*processes.descendants(pid), pid] if ptrace.IS_SUPPORTED else []:
        for thread in processes.threads(process):
            if thread not in stacks:
                with _stopped(process, thread) as is_stopped:
                    stacks[thread] = walker.traced_stack(thread) if is_stopped else ()
    pythons: dict[int, Backtrace] = {}
    if python_pipe is not None:  # the compiles run in the process with the most threads
        busiest = max([*processes.descendants(pid), pid], key=lambda p: len(processes.threads(p)))
        pythons = python_stacks.of_process(busiest, python_pipe)
    # After a crash, the threads that did not crash have run on by now.
    still = {crash.thread for crash in crashes} or stacks.keys()
    pointers = (walker.stack_pointers.get(each) if each in still else None for each in stacks)
    tails = [_above(pointer, pythons) for pointer in pointers]
    return named(list(stacks.values()), tails, first_crashed=bool(crashes))


def _above(stack_pointer: int | None, pythons: Mapping[int, Backtrace]) -> Backtrace:
    """The Python frames of the thread that has this stack pointer. A ``pthread_t`` is an address at
    the top of its thread's stack, so the nearest one above the pointer is taken."""
    near = (t for t in pythons if stack_pointer and 0 < t - stack_pointer < _LARGEST_STACK)
    return pythons.get(min(near, default=0), ())


def named(
    stacks: Sequence[Stack], pythons: Sequence[Backtrace] = (), *, first_crashed: bool
) -> tuple[Backtrace, ...]:
    """Turn stacks into backtraces with names. ``pythons`` has each thread's Python frames.

    The outer frames, by which Python and the C runtime start a thread, are dropped, and so are
    threads with no other frames. A crashed first stack is always kept, as is one stack if no other
    would be.
    """
    if first_crashed and not stacks[0]:
        return ()  # another thread's stack would be mistaken for the crashed one
    tails = pythons or [()] * len(stacks)
    kept = list(zip(map(_own_part, stacks), tails, strict=True))
    if first_crashed and not kept[0][0]:
        kept[0] = stacks[0][: _INNERMOST if tails[0] else None], tails[0]
    if not (kept := list(filter(any, kept))):
        kept = [each for each in zip(stacks, tails, strict=True) if each[0]][-1:]
    try:
        return tuple((*_frames(stack[:_DEPTH]), *frames) for stack, frames in kept)
    except MemoryError:
        return ()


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
