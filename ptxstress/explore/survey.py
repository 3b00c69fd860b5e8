"""The first step of the search: records what each module's compile reads and writes on its own.

What a compile shares depends on what its process and its thread have done before. So one process
compiles all modules twice on two long-lived threads, and another compiles each on a new thread.
Both then go on with the quick modules, since some writes are rare, as when a cache fills up. Every
module is also recorded as the first compile of a process. A history that has left out accesses
that turn out to matter is recorded again; see ``overlooked``. What comes later than any of these
histories is left to ``counts``.
"""

import itertools
import logging
import math
import random
import time
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from functools import partial
from operator import methodcaller
from typing import NamedTuple

from ptxstress.explore import counts, overlaps, twins
from ptxstress.explore.overlooked import Overlooked, joined
from ptxstress.explore.samples import (
    Age,
    Inheritance,
    Sample,
    SetUps,
    Summariser,
    Touch,
    distinct,
    inherited,
)
from ptxstress.explore.sections import locksets
from ptxstress.explore.states import States
from ptxstress.model.schedule import NEW_THREAD, USED_THREADS, Compile, taking_turns
from ptxstress.sensors.accesses import (
    Outside,
    Run,
    Site,
)
from ptxstress.sensors.errors import TooBusy
from ptxstress.sensors.native.lane import Lane, Take, Talk
from ptxstress.sensors.native.session import Session, Task
from ptxstress.trials.classifier import Observation

STOOD_STILL = "a thread stood still, but was not seen to wait for anything"
LONGEST_HISTORY = 1100
"""Long enough to see a cache flush or a table grow at any round number up to 1,024 compiles."""
_HISTORY_SECONDS = 3.0
"""The long history's time on an idle machine. It is a quarter once compiles touch nothing new."""
_CALM = 20
_BURST = 5
"""How often a module is compiled in a row, to reach what builds up until another resets it."""
_IN_A_SET_UP = 10
"""A process's first compile may make this many times more accesses than a later one."""
_WRITERS = 16
"""Up to this many instructions that write one word cost the search about as much as one does."""
_QUICK = 2
"""A module is quick if it takes at most this many times as long as the quickest that writes."""

log = logging.getLogger(__name__)


class _Cold(NamedTuple):
    """The recording of a module as the first compile of a process."""

    knowledge: int
    """The summariser's ``knowledge`` when the recording began."""
    samples: list[Sample]


class _ColdSetUps:
    """What the set-ups have done in one pass of cold compiles."""

    def __init__(self) -> None:
        self._kinds: set[Hashable] = set()

    def without_known(self, touches: frozenset[Touch]) -> frozenset[Touch]:
        """Drop the heap locations that only repeat an earlier cold compile's set-up.

        Every cold compile fills the same tables, on a heap of its own. Such a location can only
        pair a module with itself, and the first module to fill it already has that pair.
        """
        kinds = {
            touch: (touch.site, touch.state, touch.writes, touch.changes, touch.locks)
            for touch in touches
            if isinstance(touch.location, tuple)
        }
        new = {t.location for t, k in kinds.items() if not t.is_coarse or k not in self._kinds}
        self._kinds.update(kind for touch, kind in kinds.items() if touch.is_coarse)
        return touches.difference(touch for touch in kinds if touch.location not in new)


class Survey:
    def __init__(
        self,
        session: Session,
        states: States,
        is_brief: bool = False,
        most_accesses: float = math.inf,
    ) -> None:
        """The session's modules come quickest first. ``is_brief`` leaves out the long history.
        ``run`` raises TooBusy for a library that makes over ``most_accesses`` in a compile."""
        self._is_brief, self._most_accesses = is_brief, most_accesses
        self._session, self._states = session, states
        self.samples: list[Sample] = []
        self.failures: dict[tuple[int, str], Observation] = {}
        """The first failure of each kind and module that was seen while recording."""
        self.has_stalled = False
        """A recording was given up with no failure, so the rest of its process is unknown."""
        self.outside: set[Outside] = set()
        self._histories: list[list[Sample]] = [[], []]
        self._recorded_again: list[Sample] = []
        self._has_a_history = False
        self._summariser = Summariser()
        self._cold: dict[int, _Cold] = {}
        self._done: set[Hashable] = set()
        """Each module with each of the four ways in which it has been recorded."""
        self._inheritances: dict[frozenset[Inheritance], frozenset[Inheritance]] = {}
        self._known: dict[frozenset[Touch], frozenset[Touch]] = {}
        self._touches: dict[Touch, Touch] = {}

    @property
    def _modules(self) -> Sequence[int]:
        return self._session.modules

    @property
    def writes_files(self) -> bool:
        return any(t.site.operation and t.changes for touches in self._known for t in touches)

    @property
    def recorded(self) -> list[int]:
        return list(dict.fromkeys(s.compile.module for s in self._histories[0] + self.samples))

    def run(self) -> None:
        list(self._session.perform(self._tasks()))
        if launch := self._session.runner.launch:
            self._record_twins(launch.threads - 2)  # each job that is put off holds a thread
        else:
            for one, other in list(itertools.permutations(self._histories)):
                self._record_more(joined(one, other, 2 * len(self._modules)))
            if not (self._is_brief or self.failures):
                self._record_more(counts.histories(self._session, self.on_used_threads))
        list(self._session.perform(self._cold_tasks(self._on_new_threads)))
        cold = (each for module in self._on_new_threads for each in self._cold[module].samples)
        samples = [*itertools.chain(*self._histories), *self._recorded_again, *cold]
        self.samples = overlaps.with_inner_touches(samples)

    def _tasks(self) -> Iterator[Task[None] | None]:
        """Yield the two histories, and once the shorter one has ended, the cold compiles. Modules
        that run new code go first, since their writes may outdate the cold compiles before them."""
        plans = self._on_used, self._on_new
        for samples, plan in zip(self._histories, plans, strict=True):
            yield partial(self._record_history, plan(samples), samples)
        while not self._has_a_history:
            yield None
        novel = _first_to_run_some_code([*itertools.chain(*self._histories)])
        yield from self._cold_tasks(sorted(self._on_new_threads, key=lambda m: m not in novel))

    def _cold_tasks(self, modules: Iterable[int]) -> Iterator[Task[None]]:
        """Yield the cold compiles that are missing or outdated.

        One only reports its reads of locations that are known to be written. So it is outdated by
        any later recording that writes more, or rewrites what had only been written in a set-up.
        """
        set_ups = _ColdSetUps()
        for module in modules:
            knowledge = self._summariser.knowledge()
            if module not in self._cold or self._cold[module].knowledge < knowledge:
                self._cold[module] = _Cold(knowledge, [])
                yield partial(self._record_cold, module, set_ups)

    def _record_history(
        self, compiles: Iterable[Compile], samples: list[Sample], lane: Lane
    ) -> Talk[None]:
        overlooked, take = Overlooked(), self._taker(samples)

        def note_and_take(one: Compile, run: Run) -> None:
            overlooked.note(run, one.module, len(samples))
            take(one, run)

        yield from lane.record_history(compiles, note_and_take)
        if again := [each.compile for each in samples[: overlooked.compiles]]:
            log.info("recording %d of %d compiles again", len(again), len(samples))
            # The same lane gives the same heap, so the addresses still hold.
            yield from lane.record_history(again, self._taker(samples := []), overlooked.locations)
            self._recorded_again += samples
        self._has_a_history = True

    @property
    def _on_new_threads(self) -> Sequence[int]:
        """The modules that can start on a new thread. A program's later jobs reuse a thread."""
        launch = self._session.runner.launch
        return self._modules[: launch.threads if launch else None]

    def _record_twins(self, most: int) -> None:
        order = twins.one_after_the_other([each.marks for each in self.on_used_threads], most)
        if order != sorted(order):
            jobs = (self._modules[n] for n in order)
            self._record_more([taking_turns(jobs)])

    def _record_more(self, histories: Iterable[Iterable[Compile]]) -> None:
        tasks = []
        for compiles in histories:
            self._histories.append(samples := list[Sample]())
            tasks.append(partial(self._record_history, compiles, samples))
        list(self._session.perform(tasks))

    def record_until(self, history: Iterable[Compile], sites: Set[Site]) -> Sample | None:
        """Record these compiles in a new process, and return the first to run one of ``sites``."""
        samples: list[Sample] = []

        def is_missing(_: object = None) -> bool:
            return not samples or sites.isdisjoint(touch.site for touch in samples[-1].touches)

        wanted = itertools.takewhile(is_missing, history)
        list(self._session.perform([methodcaller("record_history", wanted, self._taker(samples))]))
        return None if is_missing() else samples[-1]

    @property
    def on_used_threads(self) -> list[Sample]:
        """The samples of the process with long-lived threads, in order."""
        return self._histories[0]

    def _record_cold(self, module: int, set_ups: _ColdSetUps, lane: Lane) -> Talk[None]:
        run = yield from lane.record((), Compile(module), [*self._summariser.written])
        self._taker(self._cold[module].samples, set_ups)(Compile(module), run)

    def _on_used(self, samples: list[Sample]) -> Iterator[Compile]:
        """The history on two long-lived threads. In the second pass the modules swap threads."""
        for threads in (USED_THREADS, USED_THREADS[::-1])[: 2 - self._session.is_program]:
            yield from map(Compile, self._modules, itertools.cycle(threads))
        yield from taking_turns(self._quick(samples, is_long=True))

    def _on_new(self, samples: list[Sample]) -> Iterator[Compile]:
        """The history on new threads. The first module moves last, so that it is also seen warm."""
        order = [*self._on_new_threads]
        order = order if self._session.is_program else [*order[1:], *order[:1]]
        modules = itertools.chain(order, self._quick(samples, is_long=False))
        return map(Compile, modules, itertools.repeat(NEW_THREAD))

    def _quick(self, samples: list[Sample], is_long: bool) -> Iterator[int]:
        """Yield each quick module twice in a row. Then, while time lasts, yield them in random
        orders if ``is_long``, and otherwise each in a burst and each once more."""
        if self._session.is_program:  # a program's jobs cannot be repeated
            return
        quick = self._quick_modules(samples[-len(self._modules) :])
        start, known, news = time.monotonic(), set[Touch](), 0
        shuffled = (random.Random(n).sample(quick, len(quick)) for n in itertools.count())
        bursts = [*([module] * _BURST for module in quick if quick[1:]), quick]
        rounds = shuffled if is_long else bursts
        more = () if self._is_brief else itertools.chain.from_iterable(rounds)
        doubled = (module for module in quick for _ in range(2))
        for module in itertools.islice(itertools.chain(doubled, more), LONGEST_HISTORY):
            if not (touches := {t for t in samples[-1].touches if not t.only_counts}) <= known:
                known |= touches
                news = len(samples)
            is_changing = len(samples) - news < len(quick) + _CALM
            limit = _HISTORY_SECONDS / (1 if is_changing else 4)
            if self._session.runner.exceeds(time.monotonic() - start, limit):
                return
            yield module

    def _quick_modules(self, samples: Sequence[Sample]) -> list[int]:
        """The modules that are quick by the clock or by their work, which no load can disturb."""
        subjects = self._session.runner.subjects
        changing = [each for each in samples if any(t.changes for t in each.touches)] or samples
        seconds = _QUICK * min(subjects[each.compile.module].seconds for each in changing) + 0.001
        work = _QUICK * min(each.work for each in changing)
        light = {each.compile.module for each in samples if each.work <= work}
        return [m for m in self._modules if m in light or subjects[m].seconds <= seconds]

    def _shared(self, touches: frozenset[Touch]) -> frozenset[Touch]:
        """The touches as objects that earlier samples have too. Most are the same for all."""
        if touches not in self._known:
            touches = frozenset(map(self._touches.setdefault, touches, touches))
        return self._known.setdefault(touches, touches)

    def _taker(self, samples: list[Sample], set_ups: _ColdSetUps | None = None) -> Take:
        history: list[Compile] = []
        modules: set[int] = set()
        threads: set[int] = set()
        on_its_heap = SetUps(set)

        def take(one: Compile, run: Run) -> None:
            _refuse_a_busy_library(run, self._most_accesses * (1 if history else _IN_A_SET_UP))
            age: Age = "repeat" if one.module in modules else "first" if history else "cold"
            is_used = one.thread in threads - {NEW_THREAD}
            touches, hits, marks = self._summariser.touches(
                run, one.module, held := locksets(run.accesses), id(history), on_its_heap
            )
            touches = self._shared(set_ups.without_known(touches) if set_ups else touches)
            inherits = inherited(run) if history else frozenset()
            samples.append(
                Sample(
                    history,
                    len(history),
                    age,
                    is_used,
                    touches,
                    hits,
                    marks if age == "cold" or self._session.is_program else {},
                    run.seconds,
                    run.work,
                    tuple(hold for hold in run.holds if not hold.taking.is_internal),
                    self._inheritances.setdefault(inherits, inherits),
                    run.clock_readers,
                )
            )
            history.append(one)
            modules.add(one.module)
            threads.add(one.thread)
            is_repeat = age == "repeat" or (age == "first" and self._session.is_program)
            self._states.note(run.accesses, held, (one.module, one.module), is_repeat)
            self.outside |= run.outside
            self.has_stalled |= run.stalled
            for seen in run.failures:
                self.failures.setdefault((seen.module, seen.kind), seen)
            self._done.add((one.module, age, is_used and age == "first"))
            passes = 1 if self._session.is_program else 2
            total = passes * len(self._modules) + 2 * len(self._on_new_threads)
            self._session.runner.progress("recording accesses", len(self._done), total)

        return take


def _first_to_run_some_code(samples: Sequence[Sample]) -> set[int]:
    first: dict[Hashable, int] = {}
    for sample in distinct(samples):
        for code in (*(touch.site for touch in sample.touches), *(u for u, _ in sample.inherits)):
            first.setdefault(code, sample.compile.module)
    return set(first.values())


def _refuse_a_busy_library(run: Run, most: float) -> None:
    """Raise TooBusy if one library makes more accesses than can be searched.

    A write to a word that many instructions write, such as a shared reference count, conflicts with
    all of them. So it counts several times.
    """
    if math.isinf(most):
        return
    native = [access for access in run.accesses if not access.point]
    writers = Counter(at for at, _ in {(a.location, a.site) for a in native if a.changes})
    load: Counter[str | None] = Counter()
    for access in native:
        place = access.site.caller if access.site.is_runtime else access.site.instruction
        load[place and place.library] += 1 + access.changes * writers[access.location] // _WRITERS
    for library, number in load.most_common(1):
        if library and number > most:
            raise TooBusy(library.partition("#")[0])
