"""An interpreter that moves one compile on by one shared access.

Memory is sequentially consistent. States are never changed in place, so a search can branch from
any of them.
"""

from collections.abc import Callable, Hashable
from functools import cache
from typing import NamedTuple, TypeAlias, cast

from benchmarks.faultgen.instructions import (
    Acquire,
    Blocking,
    Instruction,
    LeaveWorker,
    Private,
    Release,
    Resume,
    Skip,
    TakeWorker,
    TryAcquire,
    UndefinedError,
    flatten,
)
from benchmarks.faultgen.statements import (
    Add,
    Allocate,
    Block,
    CompareSwap,
    Emit,
    Free,
    Job,
    Let,
    Load,
    LoadItem,
    OnBlock,
    OnCell,
    Program,
    Store,
    StoreItem,
    Wait,
    Wake,
)

Memory: TypeAlias = dict[Hashable, int]
"""Every word that differs from its first value: of cells, blocks, locks, waits and workers."""

STALE_READ = "stale read"
"""Is in memory once a freed block has been read."""

_BLOCKS = "blocks"
_SCRIBBLE = -559
_WRITER = -1  # Otherwise a lock's word is its number of readers.


class CrashError(Exception):
    """The program followed a null pointer."""


class Compile(NamedTuple):
    thread: int
    job: Job
    registers: tuple[int, ...]
    at: int = 0
    output: tuple[int, ...] = ()
    worker: tuple[str, int] | None = None
    """The pool and the number of the worker that is running it, if one is."""

    def moved_to(self, at: int) -> "Compile":
        return Compile(self.thread, self.job, self.registers, at, self.output, self.worker)


Step: TypeAlias = tuple[Memory, Compile]


class Machine:
    """Runs one part of a program."""

    def __init__(self, program: Program, part: Block, *, wakes_spuriously: bool = False) -> None:
        self._program, self._wakes_spuriously = program, wakes_spuriously
        self._code = flatten(part)
        self._numbers = {name: n for n, name in enumerate(program.registers)}
        self._function = cache(self._as_function)

    def start(self, thread: int, job: Job) -> Compile:
        return self._run_private(Compile(thread, job, (0,) * len(self._numbers)))

    def is_done(self, compile_: Compile) -> bool:
        return compile_.at == len(self._code)

    def steps(self, memory: Memory, compile_: Compile) -> list[Step]:
        """Each way that the next access, and the private work after it, can go.

        There is none if the compile is blocked, or if it spins without changing anything.
        """
        moved = compile_.moved_to(compile_.at + 1)
        results = self._execute(self._code[compile_.at], memory, moved)
        steps = [(after, self._run_private(result)) for after, result in results]
        return [step for step in steps if step[1] != compile_ or step[0] != memory]

    def _execute(self, instruction: Instruction, memory: Memory, c: Compile) -> list[Step]:
        if isinstance(instruction, OnCell):
            return [self._on_cell(instruction, memory, c)]
        if isinstance(instruction, Blocking):
            return self._on_lock(instruction, memory, c)
        if isinstance(instruction, OnBlock):
            return [self._on_block(instruction, memory, c)]
        if isinstance(instruction, LeaveWorker):
            return [(_written(memory, c.worker, 0), c._replace(worker=None))]
        assert isinstance(instruction, TakeWorker)
        pool = instruction.pool
        return [
            (
                _written(memory, (pool, n), 1),
                self._set(c, instruction.register, n)._replace(worker=(pool, n)),
            )
            for n in range(self._program.pools[pool].workers)
            if (pool, n) not in memory
        ]

    def _run_private(self, c: Compile) -> Compile:
        at = c.at
        while at < len(self._code) and isinstance(instruction := self._code[at], Private):
            at += 1
            match instruction:
                case Skip(count, unless):
                    at += 0 if self._value(c, unless) else count
                case Let(register, value):
                    c = self._set(c, register, self._value(c, value))
                case Emit(value):
                    c = c._replace(output=(*c.output, self._value(c, value)))
        return c if at == c.at else c.moved_to(at)

    def _on_cell(self, access: OnCell, memory: Memory, c: Compile) -> Step:
        cell = self._program.cells[access.cell]
        index = self._value(c, access.index) & 15 if isinstance(access, Load | Store) else 0
        word = access.cell, index, (c.worker or c.thread) if cell.home == "thread" else None
        old = memory.get(word, cell.first_value)
        match access:
            case Load(register):
                return memory, self._set(c, register, old)
            case Store(value=value):
                new = self._value(c, value)
            case Add(register, amount=amount):
                new = old + amount
                c = self._set(c, register, new)
            case CompareSwap(register, expected=expected, value=value):
                new = self._value(c, value) if old == self._value(c, expected) else old
                c = self._set(c, register, old)
        return _written(memory, word, new, cell.first_value), c

    def _on_lock(self, instruction: Blocking, memory: Memory, c: Compile) -> list[Step]:
        match instruction:
            case Acquire(lock, is_shared=True):
                readers = memory.get(lock, 0)
                return [] if readers == _WRITER else [(_written(memory, lock, readers + 1), c)]
            case Acquire(lock):
                return [] if lock in memory else [(_written(memory, lock, _WRITER), c)]
            case Release(lock):
                return [(_written(memory, lock, max(memory[lock] - 1, 0)), c)]
            case TryAcquire(lock, skipped):
                if lock in memory:
                    return [(memory, c.moved_to(c.at + skipped))]
                return [(_written(memory, lock, _WRITER), c)]
            # A condition's word has a bit for each thread that waits on it.
            case Wait(condition, lock):
                waiting = memory.get(condition, 0) | 1 << c.thread
                return [(_written(_written(memory, lock, 0), condition, waiting), c)]
            case Resume(condition):
                waiting = memory.get(condition, 0)
                if waiting & 1 << c.thread and not self._wakes_spuriously:
                    return []
                return [(_written(memory, condition, waiting & ~(1 << c.thread)), c)]
            case Wake(condition, wakes_all):
                waiting = memory.get(condition, 0)
                if wakes_all or not waiting:
                    return [(_written(memory, condition, 0), c)]
                bits = [1 << n for n in range(waiting.bit_length()) if waiting & 1 << n]
                return [(_written(memory, condition, waiting ^ bit), c) for bit in bits]

    def _on_block(self, access: OnBlock, memory: Memory, c: Compile) -> Step:
        """Addresses count from 1. Under each is its block's size, which is negated when freed."""
        if isinstance(access, Allocate):
            address = memory.get(_BLOCKS, 0) + 1
            memory = {**memory, _BLOCKS: address, address: self._value(c, access.size)}
            return memory, self._set(c, access.register, address)
        address = self._value(c, access.address)
        if isinstance(access, Free):
            if access.is_deferred or not address:
                return memory, c
            if memory[address] < 0:
                raise UndefinedError("a double free")
            return _written(memory, address, -memory[address]), c
        if not address:
            raise CrashError
        index, size = self._value(c, access.index), memory[address]
        if isinstance(access, LoadItem) and 0 <= index < -size:
            return _written(memory, STALE_READ, 1), self._set(c, access.register, _SCRIBBLE)
        if not 0 <= index < size:
            raise UndefinedError("an access outside any live block")
        if isinstance(access, StoreItem):
            return _written(memory, (address, index), self._value(c, access.value)), c
        return memory, self._set(c, access.register, memory.get((address, index), 0))

    def _as_function(self, value: str) -> Callable[..., int]:
        parameters = ", ".join(["key", "rare", *self._numbers])
        return cast(Callable[..., int], eval(f"lambda {parameters}: int({value})"))

    def _value(self, c: Compile, value: str) -> int:
        return self._function(value)(*c.job, *c.registers)

    def _set(self, c: Compile, register: str, value: int) -> Compile:
        n = self._numbers[register]
        registers = (*c.registers[:n], value, *c.registers[n + 1 :])
        return Compile(c.thread, c.job, registers, c.at, c.output, c.worker)


def _written(memory: Memory, word: Hashable, value: int, first_value: int = 0) -> Memory:
    after = {**memory, word: value}
    if value == first_value:
        del after[word]
    return after
