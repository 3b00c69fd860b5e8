"""Two things that the tracer learns by trying them."""

import ctypes
import math

from ptxstress.tracing import recorder
from ptxstress.tracing.memory import libc
from ptxstress.tracing.recorder import Recorder
from ptxstress.tracing.records import MachineUnfit, Output
from ptxstress.tracing.spans import Spans
from ptxstress.tracing.tracee import Tracee
from ptxstress.tracing.watch import RegisterWatch, Touch

_PATIENCE = 60.0
_SIZES = (24, 24, 200, 200, 2000, 2000, 70_000, 70_000, 33 << 20)
"""For each of malloc's sorts of list, two blocks that can merge; and one that it maps."""
_ENTRIES = ("malloc", "free", "realloc", "calloc", "posix_memalign", "malloc_trim", "mallopt")
_ALLOCATOR_BYTES = 1 << 17
"""glibc's malloc has 25 KiB of code."""


def has_debug_registers() -> bool:
    """Whether a watchpoint fires. Some virtual machines accept one and ignore it."""
    word = ctypes.c_uint64()
    span = range(ctypes.addressof(word), ctypes.addressof(word) + 8)

    def store() -> Output:
        word.value = 1
        return Output(None)

    with Tracee([store]) as tracee:
        try:
            with RegisterWatch(tracee, tracee.threads[0], [span], reads=False) as watch:
                return isinstance(watch.next(_PATIENCE), Touch)
        except OSError:
            return False


def allocator_code(recording: Recorder, runtime: Spans) -> range:
    """The code of malloc and its kin, whose stores keep their own books under their own locks.

    It comes from one source file, so it lies in one piece: from the lowest to the highest of its
    entry points and of the instructions that store when older blocks are freed.
    """
    blocks = [libc.malloc(size) for size in _SIZES]

    def exercise() -> Output:
        for block in blocks:
            libc.free(block)
        libc.free(libc.malloc(_SIZES[-1]))
        return Output(None)

    log = recording.run(exercise, _PATIENCE, math.inf)
    exercise()
    # Python has the C library store too, and its memcpy can lie next to malloc.
    writes = [record for record in log.records() if record[0] == recorder.WRITE]
    ours = {_caller(record, runtime) for record in writes if record[2] in blocks} - {None}
    stores = [record[1] for record in writes if _caller(record, runtime) in ours]
    entries = [ctypes.cast(getattr(libc, name), ctypes.c_void_p).value or 0 for name in _ENTRIES]
    stores = [at for at in stores if abs(at - entries[0]) < _ALLOCATOR_BYTES]
    code = range(min(stores + entries), max(stores + entries) + 1)
    if not stores or len(code) > _ALLOCATOR_BYTES:
        raise MachineUnfit("the stores of malloc cannot be told from the compiler's")
    return code


def _caller(record: list[int], runtime: Spans) -> int | None:
    return next((at for at in record[recorder.FIRST_CALLER :] if at and at not in runtime), None)
