"""The worker's side: a warm compiler, and the experiments that run in traced forks of it."""

import ctypes
import gc
import math
import signal
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import islice

from ptxstress.compilers.base import Rejected
from ptxstress.compilers.registry import load
from ptxstress.locate import calibration, images
from ptxstress.locate.page_watch import PageWatch
from ptxstress.locate.parking import Parking, Stage
from ptxstress.locate.protocol import Request, Setup
from ptxstress.locate.records import (
    OUT_OF_TIME,
    Attempt,
    Census,
    Ending,
    Forced,
    Image,
    Manner,
    Output,
    Point,
    Site,
    Trace,
    Twist,
    Untraceable,
    Write,
)
from ptxstress.locate.sites import Sites
from ptxstress.locate.tracee import STACK_BYTES, Died, Tracee
from ptxstress.locate.watch import SLOTS, RegisterWatch, Touch, Watch, slots

FIRST_HITS = 3
_VALUES_KEPT = 16


class Tracer:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        self._registers = calibration.has_debug_registers() and setup.debug_registers
        before = images.loaded()
        self._compiler = load(setup.toolchain, setup.options)
        self._compiler.initialise()
        self._warm_up()
        now = images.loaded()
        self._images = tuple(entry.image for entry in now)
        self._libraries = tuple(images.brought_in(before, now, setup.toolchain.library))
        self._globals = [span for library in self._libraries for span in library.data]
        self._sites = Sites(self._libraries)
        self._lock_sites: frozenset[int] = frozenset()
        self._deadline = math.inf
        gc.freeze()

    def _warm_up(self) -> None:
        """On a thread: for its stack, and since the C runtime skips atomics until one starts."""
        done: list[Output] = []
        threading.stack_size(STACK_BYTES)
        compiles = map(self._compile, self._setup.warm_up)
        thread = threading.Thread(target=done.extend, args=(compiles,))
        thread.start()
        thread.join()
        if len(done) < len(self._setup.warm_up):
            raise Untraceable("a compile raised an error while the tracer warmed up")

    def prepare(self, request: Request) -> None:
        """Start the request's clock, and do once what each fork would otherwise repeat."""
        if not self._lock_sites and request.calls[0][0] == "trace":
            self._lock_sites = calibration.lock_sites()
        self._deadline = time.monotonic() + request.seconds

    def layout(self) -> tuple[tuple[Image, ...], tuple[Image, ...]]:
        """Every loaded image, and those of the toolchain."""
        return self._images, self._libraries

    def _compile(self, module: int) -> Output:
        try:
            return Output(self._compiler.compile(self._setup.modules[module].ir))
        except Rejected as error:
            return Output(None, str(error))

    @contextmanager
    def _fork(self, *modules: int) -> Iterator[Tracee]:
        """A tracee with a thread for each module. If it dies, the block just ends."""
        with Tracee([partial(self._compile, module) for module in modules]) as tracee:
            try:
                yield tracee
            except Died:
                pass
            except ProcessLookupError:
                tracee.mourn()
            tracee.collect()

    def trace(self, module: int) -> Trace:
        """Every write of one compile to the globals of the toolchain's libraries."""
        writes: set[Write] = set()
        with self._fork(module) as tracee:
            watch = PageWatch(tracee, tracee.threads[0], self._globals, reads=False)
            for touch in self._touches(watch, module):
                is_lock = touch.registers.rip in self._lock_sites
                site = self._sites.of(tracee, touch, guess=not is_lock)
                manner: Manner = "lock" if is_lock else touch.manner
                writes.update(Write(extent, site, manner) for extent in touch.extents)
        return Trace(frozenset(writes), tracee.ending)

    def census(self, module: int, spans: Sequence[range], limit: int | None) -> dict[range, Census]:
        """Where one compile reads and writes each span: its sites' first hits, and their last.

        With a ``limit``, it looks at no more than so many accesses.
        """
        groups: list[list[range]] = []
        for span in filter(self._fits, spans):
            if not groups or sum(len(slots(other)) for other in (*groups[-1], span)) > SLOTS:
                groups.append([])
            groups[-1].append(span)
        if wide := [span for span in spans if not self._fits(span)]:
            groups.append(wide)
        found = {}
        for group in groups:
            found.update(self._count(module, group, limit))
        return found

    def _count(self, module: int, spans: list[range], limit: int | None) -> dict[range, Census]:
        counts: Counter[range] = Counter()
        hits: dict[range, dict[Site, list[int]]] = {span: defaultdict(list) for span in spans}
        values: dict[range, list[int]] = {span: [] for span in spans}
        with self._fork(module) as tracee:
            watch = self._watch_for(spans[0])(tracee, tracee.threads[0], spans, True)
            for touch in islice(self._touches(watch, module), limit):
                site = self._sites.of(tracee, touch)
                for span in touch.spans:
                    counts[span] += 1
                    hits[span][site][FIRST_HITS:] = [counts[span]]
                    if counts[span] <= _VALUES_KEPT:
                        values[span].append(hash(tracee.read(span.start, len(span))))
        if tracee.ending.outputs[0] is None and limit is None:
            raise Untraceable("its compile did not finish while it was watched")
        return {span: Census(_points(hits[span]), tuple(values[span])) for span in spans}

    def _touches(self, watch: Watch, module: int) -> Iterator[Touch]:
        patience = self._setup.modules[module].patience
        with watch:
            while isinstance(touch := watch.next_unless_hung(patience), Touch):
                yield touch
                if time.monotonic() > self._deadline:
                    raise Untraceable(OUT_OF_TIME)

    def force(self, span: range, attempt: Attempt, twist: Twist, patience: float) -> Forced:
        """Run one schedule on the span."""
        pair = attempt.first, attempt.second
        with self._fork(*pair) as tracee:
            stage = Stage(
                self._watch_for(span),
                partial(self._sites.of, tracee),
                self._globals,
                self._interpreter.data,
                max(self._setup.modules[module].seconds for module in pair),
                patience,
            )
            parking = Parking(tracee, stage, span, twist)
            parking.run(attempt.access)
        return parking.result(tracee.ending)

    def sequence(self, first: int, second: int, swap: bool) -> Ending:
        """The same two threads as in ``force``, one after the other."""
        patience = max(self._setup.modules[module].patience for module in (first, second))
        with self._fork(first, second) as tracee:
            for thread in tracee.threads[:: -1 if swap else 1]:
                tracee.finish([thread], patience)
                if thread not in tracee.finished:
                    break
        return tracee.ending

    def _fits(self, span: range) -> bool:
        """Whether debug registers can watch the span and, besides, a lock."""
        return self._registers and len(slots(span)) < SLOTS

    def _watch_for(self, span: range) -> type[Watch]:
        return RegisterWatch if self._fits(span) else PageWatch

    @cached_property
    def _interpreter(self) -> Image:
        function = ctypes.cast(ctypes.pythonapi.PyEval_SaveThread, ctypes.c_void_p).value or 0
        return next(image for image in self._images if image.runs(function))


def _points(hits: dict[Site, list[int]]) -> tuple[Point, ...]:
    points = (
        Point(access, site, rank)
        for site, accesses in hits.items()
        for rank, access in enumerate(accesses)
    )
    return tuple(sorted(points))
