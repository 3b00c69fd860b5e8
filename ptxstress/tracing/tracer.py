"""The worker's side: a loaded compiler, and the experiments that run in forks of it."""

import ctypes
import gc
import math
import os
import signal
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Literal, NoReturn

from ptxstress.compilers.base import Conditions, Rejected
from ptxstress.compilers.registry import load
from ptxstress.tracing import calibration, heap, images, instructions, memory, procfs
from ptxstress.tracing.footprint import Footprints
from ptxstress.tracing.page_watch import PageWatch
from ptxstress.tracing.parking import Parking, Surroundings
from ptxstress.tracing.protocol import Setup
from ptxstress.tracing.publishing import Following, Survey
from ptxstress.tracing.recorder import Log, Recorder
from ptxstress.tracing.records import (
    Census,
    Ending,
    Event,
    Forced,
    Intrusion,
    Layout,
    OutOfTime,
    Output,
    Owner,
    Switch,
    Trace,
    Variation,
)
from ptxstress.tracing.spans import Spans
from ptxstress.tracing.tracee import Died, Tracee
from ptxstress.tracing.watch import SLOTS, RegisterWatch, slots


class Tracer:
    """The toolchain is loaded and warmed up by threads with arenas of their own, so that its
    objects do not share pages with Python's."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        self._registers = calibration.has_debug_registers() and setup.debug_registers
        procfs.require_system_calls()
        instructions.decode(b"")  # these two load libraries, which are not the toolchain's
        memory.libc.backtrace(ctypes.byref(ctypes.c_void_p()), 1)
        self._before = images.loaded()
        self._arenas: list[range] = []
        self._deadline = math.inf
        self._allocator = range(0)

    def fork(self, child: Callable[[], NoReturn]) -> int:
        return memory.fork_with_new_arena(self._arenas, child)

    def load(self) -> Layout:
        self._compiler = load(self._setup.toolchain, self._setup.options)
        self._compiler.initialise()
        return self.warm_up(())

    def warm_up(self, modules: Sequence[int]) -> Layout:
        for module in modules:
            self._compile(module)
        gc.freeze()
        self._arenas = memory.arenas()  # also those of the toolchain's threads that are gone
        self._layout = layout = images.layout(self._before, self._setup.toolchain.library)
        self._recorder = Recorder(layout, self._arenas, self._setup.most_stores)
        runtime = Spans(span for image in layout.runtime for span in image.code)
        self._allocator = self._allocator or calibration.allocator_code(self._recorder, runtime)
        self._footprints = Footprints(layout, self._allocator)
        return layout

    def allow(self, seconds: float) -> None:
        """Give up on experiments after so long."""
        self._deadline = time.monotonic() + seconds

    def _compile(self, number: int, lock: Literal["emit", "compile"] | None = None) -> Output:
        module = self._setup.modules[number].module
        salt = os.urandom(8).hex() if module.salted else None
        conditions = Conditions(lock=lock, passes=module.passes, salt=salt)
        try:
            return Output(self._compiler.compile(module.data, conditions))
        except Rejected as error:
            return Output(None, str(error))

    def trace(self, module: int) -> Trace:
        """Every store of one compile to older memory."""
        return self._footprints.trace(self._record(module))

    def census(
        self, module: int, spans: Sequence[range], claimed: Sequence[range]
    ) -> tuple[dict[range, Census], Ending]:
        """Where one compile reads and writes each span, and which ``claimed`` words it holds."""
        log = self._record(module, [*spans, *claimed])
        return self._footprints.census(log, spans), log.ending

    def owners(self, addresses: Collection[int]) -> dict[int, Owner]:
        return heap.owners(self._layout, addresses)

    def _record(self, module: int, reading: Sequence[range] | None = None) -> Log:
        self._check_time()
        job, patience = partial(self._compile, module), self._setup.modules[module].patience
        return self._recorder.run(job, patience, self._deadline, reading)

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime

    @contextmanager
    def _traced(
        self,
        modules: Sequence[int],
        lock: Literal["emit", "compile"] | None = None,
        sets_apart: bool = False,
    ) -> Iterator[Tracee]:
        """A tracee with a thread for each module. If it dies, the block just ends."""
        self._check_time()
        jobs = [partial(self._compile, module, lock) for module in modules]
        with Tracee(jobs, sets_apart) as tracee:
            try:
                yield tracee
            except Died:
                pass
            except ProcessLookupError:
                tracee.mourn()
            tracee.collect()

    def force(
        self, switch: Switch, variation: Variation, patience: float, atomics: Sequence[range]
    ) -> Forced:
        """Run one schedule. ``atomics`` are the places on the heap where a thread may spin."""
        pair, around = (switch.first, switch.second), self._around(switch, patience, atomics)
        with self._traced(pair, variation.lock, switch.onward is not None) as tracee:
            parking = Parking(tracee, around, switch, variation)
            parking.run()
        return parking.result(tracee.ending)

    def survey(
        self, switch: Switch, stored: range, patience: float, atomics: Sequence[range]
    ) -> list[Intrusion]:
        """What B does to the memory of A, which is parked where it has ``stored`` a pointer."""
        with self._traced((switch.first, switch.second), sets_apart=True) as tracee:
            survey = Survey(tracee, self._around(switch, patience, atomics), switch, stored)
            survey.run()
        return list(survey.intrusions.values())

    def follow(self, switch: Switch, patience: float) -> list[Event | None]:
        """A's accesses to the field to which the switch goes onward."""
        with self._traced((switch.first,), sets_apart=True) as tracee:
            following = Following(tracee, self._around(switch, patience, ()), switch)
            following.run()
        return following.accesses

    def _around(self, switch: Switch, patience: float, atomics: Sequence[range]) -> Surroundings:
        layout = self._layout
        fits = self._registers and len(slots(switch.watched)) < SLOTS  # one is for a lock
        foreign = (span for image in (layout.loader, *layout.interpreter) for span in image.code)
        return Surroundings(
            RegisterWatch if fits else PageWatch,
            Spans(span for image in layout.runtime for span in image.code),
            Spans((self._allocator, *foreign)),
            [*(span for image in layout.toolchain for span in image.data), *atomics],
            [span for image in layout.interpreter for span in image.data],
            max(self._setup.modules[module].seconds for module in (switch.first, switch.second)),
            patience,
        )

    def sequence(self, *modules: int) -> Ending:
        """The same threads as in ``force``, one after the other."""
        with self._traced(modules) as tracee:
            for module, thread in zip(modules, tracee.threads, strict=True):
                tracee.finish([thread], self._setup.modules[module].patience)
                if thread not in tracee.finished:
                    break
        return tracee.ending
