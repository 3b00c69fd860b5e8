"""Two things that the tracer learns by trying them, on a page of its own."""

import ctypes
import mmap
from functools import partial

from ptxstress.locate.page_watch import PageWatch
from ptxstress.locate.records import Output
from ptxstress.locate.tracee import Tracee
from ptxstress.locate.watch import RegisterWatch, Touch

_PATIENCE = 60.0
_OBJECT_BYTES = 64
_MUTEX_TYPES = range(4)  # normal, recursive, error-checking, adaptive
_RECURSIVE = 1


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


def lock_sites() -> frozenset[int]:
    """Where the C library's stores end when it takes and releases each sort of lock."""
    page = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
    start = ctypes.addressof(ctypes.c_char.from_buffer(page))
    calls = _lock_calls(start)

    def exercise() -> Output:
        for call in calls:
            call()
        return Output(None)

    sites = set()
    span = range(start, start + len(page))
    with Tracee([exercise]) as tracee, PageWatch(tracee, tracee.threads[0], [span], False) as watch:
        while isinstance(touch := watch.next(_PATIENCE), Touch):
            sites.add(touch.registers.rip)
    return frozenset(sites)


def _lock_calls(start: int) -> list[partial[int]]:
    """Set up one lock of each sort from ``start`` on, and return the calls that use them."""
    libc = ctypes.CDLL(None)
    places = (ctypes.c_void_p(start + offset) for offset in range(0, mmap.PAGESIZE, _OBJECT_BYTES))
    attributes = ctypes.create_string_buffer(_OBJECT_BYTES)
    calls: list[partial[int]] = []

    def use(lock: ctypes.c_void_p, prefix: str, verbs: str) -> None:
        calls.extend(partial(getattr(libc, prefix + verb), lock) for verb in verbs.split())

    for kind in _MUTEX_TYPES:
        libc.pthread_mutexattr_init(attributes)
        libc.pthread_mutexattr_settype(attributes, kind)
        libc.pthread_mutex_init(mutex := next(places), attributes)
        use(mutex, "pthread_mutex_", "lock unlock trylock unlock")
        if kind == _RECURSIVE:
            use(mutex, "pthread_mutex_", "lock lock trylock unlock unlock unlock")
    # A read-write lock takes other paths when it changes between readers and writers.
    for verbs in ("rdlock rdlock wrlock wrlock rdlock", "tryrdlock trywrlock trywrlock tryrdlock"):
        libc.pthread_rwlock_init(shared := next(places), None)
        use(shared, "pthread_rwlock_", " ".join(f"{verb} unlock" for verb in verbs.split()))
    libc.pthread_spin_init(spin := next(places), 0)
    use(spin, "pthread_spin_", "lock unlock trylock unlock")
    return calls
