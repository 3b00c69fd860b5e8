"""This process's writable memory, and threads that have memory of their own.

glibc gives a new thread its own stack, thread-local storage and malloc arena. Whatever else a
compile on such a thread stores to is older than the compile, so another compile can reach it too.
"""

import ctypes
import mmap
import os
import threading
from collections.abc import Callable, Collection
from ctypes import byref, c_size_t, c_ulong, c_void_p
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple, NoReturn

from ptxstress.tracing.records import MachineUnfit
from ptxstress.tracing.spans import pages

POINTER = 8
STACK_BYTES = 64 << 20
ARENA_BYTES = 64 << 20
"""glibc's HEAP_MAX_SIZE: the size and alignment of each piece of a thread's arena."""

SCRIBBLE = 0xA5

_ARENAS_TRIED = 32
_IN_A_THREADS_ARENA = 4  # a bit of the size that precedes a block
_ATTRIBUTES_BYTES = 128
_M_MMAP_THRESHOLD, _M_PERTURB = -3, -6

libc = ctypes.CDLL(None, use_errno=True)
libc.malloc.restype = libc.realloc.restype = c_void_p
libc.malloc.argtypes, libc.realloc.argtypes = [c_size_t], [c_void_p, c_size_t]
libc.free.argtypes, libc.mprotect.argtypes = [c_void_p], [c_size_t, c_size_t, ctypes.c_int]
libc.pthread_self.restype = c_ulong


class Writable(NamedTuple):
    span: range
    protection: int


def writable() -> list[Writable]:
    found = []
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        addresses, access, _ = line.split(maxsplit=2)
        if access.startswith(b"rw"):
            start, stop = (int(address, 16) for address in addresses.split(b"-"))
            executable = mmap.PROT_EXEC if b"x" in access else 0
            found.append(
                Writable(range(start, stop), mmap.PROT_READ | mmap.PROT_WRITE | executable)
            )
    return found


def word_at(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def address_of(buffer: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


def scribble_on_freed_blocks() -> None:
    """A pointer to what another compile has freed then does harm every time, and not by chance."""
    libc.mallopt(_M_PERTURB, SCRIBBLE)


def own_arena() -> range | None:
    """Where the calling thread's blocks come from; None for the main heap."""
    block = libc.malloc(1)
    is_threads = word_at(block - 8) & _IN_A_THREADS_ARENA
    libc.free(block)
    start = block - block % ARENA_BYTES
    return range(start, start + ARENA_BYTES) if is_threads else None


def arenas() -> list[range]:
    """The pieces of the arenas that this process's threads have had, by glibc's ``heap_info``.

    Each lies on a boundary, and names its arena, its predecessor and its size. The boundary alone
    says nothing, since any other mapping may happen to lie across one. A piece is given whole,
    since what it has grown by in a fork can be a mapping of its own.
    """
    pieces = []
    for span, _ in writable():
        for start in range(span.start + -span.start % ARENA_BYTES, span.stop, ARENA_BYTES):
            arena, before, size = (word_at(start + offset) for offset in (0, 8, 16))
            is_aligned = not (before % ARENA_BYTES or size % mmap.PAGESIZE)
            if is_aligned and 0 < arena % ARENA_BYTES < mmap.PAGESIZE and 0 < size <= ARENA_BYTES:
                pieces.append(range(start, start + ARENA_BYTES))
    return pieces


def own_stack() -> range:
    """The calling thread's stack, with its thread-local storage."""
    attributes = ctypes.create_string_buffer(_ATTRIBUTES_BYTES)
    start, size = c_size_t(), c_size_t()
    libc.pthread_getattr_np(c_ulong(libc.pthread_self()), attributes)
    libc.pthread_attr_getstack(attributes, byref(start), byref(size))
    libc.pthread_attr_destroy(attributes)
    return pages(range(start.value, start.value + size.value))


def own_memory() -> tuple[range, range]:
    """The calling thread's arena and stack. From now on even large blocks come from an arena."""
    libc.mallopt(_M_MMAP_THRESHOLD, ARENA_BYTES // 2)
    return own_arena() or range(0), own_stack()


def start_with_new_arena(taken: Collection[range], work: Callable[[], None]) -> threading.Thread:
    """Start a thread whose arena is not ``taken``.

    glibc first hands out the arenas of threads that are gone. A thread that gets one of the
    ``taken`` sleeps on it for good, so that the next thread gets another.
    """
    is_new: SimpleQueue[bool] = SimpleQueue()

    def attempt() -> None:
        if (arena := own_arena()) is None or arena in taken:
            is_new.put(False)
            threading.Event().wait()
        is_new.put(True)
        work()

    threading.stack_size(STACK_BYTES)
    for _ in range(len(taken) + _ARENAS_TRIED):
        try:
            (thread := threading.Thread(target=attempt, daemon=True)).start()
        except RuntimeError as error:
            raise MachineUnfit(f"the system refused the tracer: {error}") from None
        if is_new.get():
            return thread
    raise MachineUnfit(
        "a new thread gets no heap of its own: the allocator is not glibc's, "
        "or the address space is limited"
    )


def fork_with_new_arena(taken: Collection[range], child: Callable[[], NoReturn]) -> int:
    """Start a process whose only thread has an arena that is not ``taken``, and return its id.

    Python keeps a thread's state in the arena of the thread that started it, and stores to it at
    every call. So a go-between starts it, and that state too lies outside the ``taken``.
    """
    results: SimpleQueue[int | Exception] = SimpleQueue()

    def fork() -> None:
        try:
            pid = os.fork()
        except OSError as error:
            results.put(error)
        else:
            results.put(pid or child())

    def go_between() -> None:
        try:
            start_with_new_arena(taken, fork).join()
        except Exception as error:
            results.put(error)

    start_with_new_arena(taken, go_between).join()
    if isinstance(result := results.get(), Exception):
        raise result
    return result
