"""Reads the recorder's log: who touched what, under which locks."""

import ctypes
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from ptxstress.tracing import instructions, recorder
from ptxstress.tracing.instructions import Instruction
from ptxstress.tracing.memory import POINTER
from ptxstress.tracing.recorder import Log
from ptxstress.tracing.records import (
    FIRST_HITS,
    NEW_LOCK,
    Census,
    Claim,
    Layout,
    Point,
    Region,
    Site,
    Trace,
    Write,
)
from ptxstress.tracing.spans import Spans, overlap, union
from ptxstress.tracing.watch import SLOTS, slots

_VALUES_KEPT = 16


class _Held(NamedTuple):
    region: Region
    stretch: int
    """Differs each time that the lock is taken."""
    is_exclusive: bool
    is_older: bool


class _Use(NamedTuple):
    """One access."""

    span: range
    site: Site
    instruction: Instruction
    wrote: bool
    old: int
    new: int
    """The first bytes of the span, before and after."""
    held: tuple[_Held, ...]
    time: int = 0

    @property
    def locks(self) -> frozenset[int]:
        """Those that keep a conflicting access out."""
        held = (h for h in self.held if h.is_exclusive or not self.wrote)
        return frozenset(h.region.lock if h.is_older else NEW_LOCK for h in held)


class _Holder:
    """Follows which locks and claims the thread holds."""

    def __init__(self) -> None:
        self.held: tuple[_Held, ...] = ()
        self.taken: set[tuple[int, int]] = set()
        self.claims: dict[int, Claim] = {}
        self._open: dict[int, Claim] = {}
        self._stretches = count()

    def acquire(self, region: Region, is_exclusive: bool = True, is_older: bool = True) -> None:
        self.held += (_Held(region, next(self._stretches), is_exclusive, is_older),)

    def release(self, lock: int) -> None:
        for index in reversed(range(len(self.held))):
            if self.held[index].region.lock == lock:
                self.held = self.held[:index] + self.held[index + 1 :]
                return

    def note_store(self, use: _Use) -> None:
        word = use.span.start
        if claim := self._open.pop(word, None):
            self.claims.setdefault(word, claim._replace(is_once=use.new != 0))
            self.release(word)
        elif use.instruction.manner == "atomic" and not use.old and use.new:
            self._open[word] = Claim(use.span, use.site.after, False, bool(self.held))
            self.acquire(Region(word, use.site.after))


class Footprints:
    """Reads code from this process, where it lies at the same addresses as in its forks."""

    def __init__(self, layout: Layout, allocator: range) -> None:
        self._allocator = allocator
        self._runtime = Spans(span for image in layout.runtime for span in image.code)
        self._loader = Spans((*layout.loader.code, *layout.loader.data))
        self._interpreter = Spans(span for image in layout.interpreter for span in image.code)
        self._globals = Spans(span for image in layout.toolchain for span in image.data)
        self._code = Spans(span for image in layout.images for span in image.code)
        self._decode = cache(self._instruction)

    def trace(self, log: Log) -> Trace:
        holder = _Holder()
        writes: dict[tuple[range, Site], Write] = {}
        for use in self._uses(log, holder):
            if use.wrote:
                same = writes.get((use.span, use.site))
                locks = use.locks & same.locks if same else use.locks
                writes[use.span, use.site] = Write(*use[:2], use.instruction.manner, locks)
        claims = tuple(holder.claims.values())
        return Trace(tuple(writes.values()), frozenset(holder.taken), claims, log.ending)

    def census(self, log: Log, spans: Sequence[range]) -> dict[range, Census]:
        wanted = Spans(spans)
        uses: dict[range, list[_Use]] = {span: [] for span in spans}
        # Most reads are of neighbours on the same pages.
        near = Spans(union(range(s.start - instructions.WIDEST, s.stop) for s in spans))
        for time, use in enumerate(self._uses(log, _Holder(), near)):
            for span in wanted.meeting(use.span):
                uses[span].append(use._replace(time=time))
        return {s: _census(s, uses[s], log.own) if uses[s] else Census() for s in spans}

    def _uses(self, log: Log, holder: _Holder, reads: Spans | None = None) -> Iterator[_Use]:
        """The accesses that the compiler made, or had the C library make."""
        for record in log.records(reads):
            kind, at, address = record[:3]
            if kind <= recorder.WRITE:
                if site := self._site(at, record):
                    for use in self._extents(site, record, holder.held):
                        yield use
                        if use.wrote:
                            holder.note_store(use)
            elif kind == recorder.RELEASE:
                holder.release(address)
            elif self._is_compilers(address, at):
                if is_older := address in log.older:
                    holder.taken.add((address, at))
                holder.acquire(Region(address, at), kind == recorder.ACQUIRE, is_older)

    def _is_compilers(self, lock: int, caller: int) -> bool:
        return not (caller in self._interpreter or caller in self._loader or lock in self._loader)

    def _site(self, at: int, record: list[int]) -> Site | None:
        """None for what the allocator and the loader do, and for what is done for Python."""
        if at in self._allocator or at in self._loader:
            return None
        caller = 0
        if at in self._runtime:
            for frame in record[recorder.FIRST_CALLER :]:
                if frame in self._allocator or frame in self._loader:
                    return None
                if frame in self._interpreter:  # or the toolchain's, by a tail call
                    if record[2] not in self._globals:
                        return None
                    break
                if frame not in self._runtime:
                    caller = frame
                    break
        return Site(at + self._decode(at).length, caller)

    def _extents(self, site: Site, record: list[int], held: tuple[_Held, ...]) -> Iterator[_Use]:
        kind, at, address, old, new, rounds, target, source = record[:8]
        instruction = self._decode(at)
        width = instruction.width or 1
        shift, mask = 8 * (address % 8), (1 << 8 * min(width, 8)) - 1
        old, new = old >> shift & mask, new >> shift & mask
        if instruction.repeated:
            starts = ((target, True), (source, False))[: 1 + instruction.copies]
            for start, wrote in starts:
                span = range(start, start + rounds * width)
                if wrote or address in span:
                    yield _Use(span, site, instruction, wrote, old, new, held)
        else:
            wrote = kind == recorder.WRITE and not (instruction.conditional and old == new)
            yield _Use(range(address, address + width), site, instruction, wrote, old, new, held)

    def _instruction(self, at: int) -> Instruction:
        """Code that only the fork has loaded or generated cannot be read here."""
        code = self._code.holding(at)
        size = min(instructions.LONGEST, code.stop - at) if code else 0
        return instructions.decode(ctypes.string_at(at, size) if size else b"")


def _census(span: range, uses: list[_Use], own: Spans) -> Census:
    by_site: defaultdict[Site, list[int]] = defaultdict(list)
    by_region: defaultdict[Region, dict[int, int]] = defaultdict(dict)
    by_instruction: defaultdict[int, list[int]] = defaultdict(list)
    for number, use in enumerate(uses):
        by_instruction[use.site.after].append(number)
        by_site[use.site][FIRST_HITS:] = [number]
        for held in use.held:
            by_region[held.region].setdefault(held.stretch, number)
    last_store = max((number for number, use in enumerate(uses) if use.wrote), default=len(uses))

    def point(number: int, rank: int) -> Point:
        use = uses[number]
        after, is_repeated = use.site.after, use.instruction.repeated
        watched, touched = span, overlap(span, use.span)
        if is_repeated:  # it may trap in mid-course, and at its last byte it is done
            watched = touched[-1:]
        elif len(slots(span)) >= SLOTS:
            watched = touched[:1]
        same = by_instruction[after]
        hit = bisect_right(same, number)
        if watched != span:
            hit = sum(watched.start in uses[earlier].span for earlier in same[:hit])
        ends = (after, after - use.instruction.length) if is_repeated else (after,)
        may_publish = use.wrote and (use.new in own or len(use.span) > POINTER)
        published = use.span if may_publish else None
        is_late = number > last_store
        return Point(watched, hit, ends, use.site, rank, is_late, use.time, published, number)

    ranked = sorted((n, rank) for numbers in by_site.values() for rank, n in enumerate(numbers))
    regions = tuple(
        (region, point(number, rank))
        for region, stretches in by_region.items()
        for rank, number in enumerate(sorted({min(stretches.values()), max(stretches.values())}))
    )
    return Census(
        tuple(point(number, rank) for number, rank in ranked),
        regions,
        frozenset.intersection(*(use.locks for use in uses)),
        uses[0].locks,
        tuple(use.new for use in uses[:_VALUES_KEPT]),
        all(use.instruction.manner == "blind" and use.new >= use.old for use in uses),
    )
