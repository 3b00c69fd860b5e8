"""Flattens statements into instructions, each of which touches shared state at most once."""

from dataclasses import dataclass
from typing import TypeAlias

from benchmarks.faultgen.statements import (
    Add,
    Block,
    CompareSwap,
    Emit,
    Hold,
    If,
    InPlugin,
    Let,
    Load,
    OnBlock,
    OnCell,
    OnHelper,
    OnPool,
    Repeat,
    Statement,
    Store,
    TryHold,
    Wait,
    Wake,
    While,
)


class UndefinedError(Exception):
    """The program did something whose effect C leaves open."""


@dataclass(frozen=True)
class Skip:
    """Skips that many instructions, or goes back if it is negative, unless the value is true."""

    count: int
    unless: str = "0"


@dataclass(frozen=True)
class Acquire:
    lock: str
    is_shared: bool = False


@dataclass(frozen=True)
class TryAcquire:
    lock: str
    skipped_on_failure: int


@dataclass(frozen=True)
class Release:
    lock: str


@dataclass(frozen=True)
class Resume:
    """Follows a ``Wait``, and blocks until the thread is woken."""

    condition: str


@dataclass(frozen=True)
class TakeWorker:
    pool: str
    register: str


@dataclass(frozen=True)
class LeaveWorker:
    pass


Private: TypeAlias = Skip | Let | Emit
Blocking: TypeAlias = Acquire | TryAcquire | Release | Wait | Resume | Wake
Instruction: TypeAlias = Private | OnCell | OnBlock | Blocking | TakeWorker | LeaveWorker


def flatten(block: Block, held: tuple[str, ...] = ()) -> list[Instruction]:
    """Raises ``UndefinedError`` for a wait whose lock is not among those held."""
    return [instruction for statement in block for instruction in _flatten(statement, held)]


def _flatten(statement: Statement, held: tuple[str, ...]) -> list[Instruction]:
    match statement:
        case If(value, body, otherwise):
            yes, no = flatten(body, held), flatten(otherwise, held)
            return [Skip(len(yes) + 1, unless=value), *yes, Skip(len(no)), *no]
        case While(value, body):
            turn = flatten(body, held)
            return [Skip(len(turn) + 1, unless=value), *turn, Skip(-len(turn) - 2)]
        case Repeat(n, turns, body):
            loop = While(f"{n} < ({turns})", [*body, Let(n, f"{n} + 1")])
            return flatten([Let(n, "0"), loop], held)
        case Hold(lock, body, is_shared):
            return [Acquire(lock, is_shared), *flatten(body, (*held, lock)), Release(lock)]
        case TryHold(lock, body, otherwise):
            yes, no = flatten(body, (*held, lock)), flatten(otherwise, held)
            return [TryAcquire(lock, len(yes) + 2), *yes, Release(lock), Skip(len(no)), *no]
        case Wait(condition, lock):
            if lock not in held:
                raise UndefinedError(f"a wait without {lock}")
            return [statement, Resume(condition), Acquire(lock)]
        case OnHelper(body) | InPlugin(body):
            return flatten(body, held)
        case OnPool(pool, register, body):
            return [TakeWorker(pool, register), *flatten(body), LeaveWorker()]
        case Add(register, cell, amount, is_atomic=False):
            return [
                Load(register, cell),
                Let(register, f"{register} + {amount}"),
                Store(cell, register),
            ]
        case Store(cell, value, index, is_atomic=False):
            return [Store(cell, "0", index), Store(cell, value, index)]
        case CompareSwap(old, cell, expected, value, is_atomic=False):
            return flatten([Load(old, cell), If(f"{old} == ({expected})", [Store(cell, value)])])
        case _:
            return [statement]
