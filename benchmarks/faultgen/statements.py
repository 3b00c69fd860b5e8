"""The language of the toy compilers: a tree of statements over cells, locks and registers.

A cell is sixteen words of state that outlive a compile. A register belongs to one compile. A
value is an expression over ``key``, ``rare`` and registers that means the same in C and in Python.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

Language: TypeAlias = Literal["c", "python", "files"]


class Job(NamedTuple):
    """The input of one compile."""

    key: int
    rare: bool


JOBS = tuple(Job(key, rare=key in (7, 10)) for key in range(1, 13))


@dataclass(frozen=True)
class Load:
    register: str
    cell: str
    index: str = "0"


@dataclass(frozen=True)
class Store:
    """Only a file's store can fail to be atomic: the file is cut, and then written."""

    cell: str
    value: str
    index: str = "0"
    is_atomic: bool = True


@dataclass(frozen=True)
class Add:
    """The register gets the new value."""

    register: str
    cell: str
    amount: int
    is_atomic: bool = False


@dataclass(frozen=True)
class Emit:
    """The value goes into the PTX."""

    value: str


@dataclass(frozen=True)
class If:
    value: str
    body: Block
    otherwise: Block = ()


@dataclass(frozen=True)
class Hold:
    lock: str
    body: Block
    is_shared: bool = False


@dataclass(frozen=True)
class OnHelper:
    """The body runs on a new thread, which is then joined."""

    body: Block


# Only C has the statements from here on.


@dataclass(frozen=True)
class Let:
    register: str
    value: str


@dataclass(frozen=True)
class While:
    value: str
    body: Block


@dataclass(frozen=True)
class Repeat:
    """The register counts the turns from 0."""

    register: str
    turns: str
    body: Block


@dataclass(frozen=True)
class TryHold:
    """The body runs under the lock if that is free. If not, ``otherwise`` runs without it."""

    lock: str
    body: Block
    otherwise: Block = ()


@dataclass(frozen=True)
class Wait:
    condition: str
    lock: str


@dataclass(frozen=True)
class Wake:
    condition: str
    wakes_all: bool = False


@dataclass(frozen=True)
class CompareSwap:
    """The register gets the old value, so ``expected`` and ``value`` must not mention it."""

    register: str
    cell: str
    expected: str
    value: str
    is_atomic: bool = True


@dataclass(frozen=True)
class Allocate:
    """The register gets the address of that many zeroed words."""

    register: str
    size: str


@dataclass(frozen=True)
class Free:
    """Scribbles on a block and frees it, so that a stale read is sure to be wrong.

    A deferred block is left alone, for readers that may still have its address.
    """

    address: str
    is_deferred: bool = False


@dataclass(frozen=True)
class LoadItem:
    register: str
    address: str
    index: str


@dataclass(frozen=True)
class StoreItem:
    address: str
    value: str
    index: str


@dataclass(frozen=True)
class InPlugin:
    """The body, with its cells and locks, is in a library that is loaded on first use."""

    body: Block


@dataclass(frozen=True)
class OnPool:
    """The body runs on any idle worker while the caller waits. The register gets its number."""

    pool: str
    register: str
    body: Block


Nesting: TypeAlias = If | Hold | OnHelper | While | Repeat | TryHold | InPlugin | OnPool
OnCell: TypeAlias = Load | Store | Add | CompareSwap
OnBlock: TypeAlias = Allocate | Free | LoadItem | StoreItem
Statement: TypeAlias = Nesting | OnCell | OnBlock | Emit | Let | Wait | Wake
Block: TypeAlias = Sequence[Statement]


@dataclass(frozen=True)
class Cell:
    """``home`` says where the words are kept, such as ``global``, ``heap`` or ``thread``."""

    home: str
    first_value: int = 0
    is_atomic: bool = False
    holds_address: bool = False


@dataclass(frozen=True)
class Pool:
    workers: int
    starts_at_load: bool


@dataclass
class Program:
    """A compile runs the parts in turn. They share no cell, lock, pool or register."""

    language: Language
    parts: list[Block] = field(default_factory=list)
    cells: dict[str, Cell] = field(default_factory=dict)
    locks: dict[str, str] = field(default_factory=dict)
    """The kind of each lock, by its name."""
    conditions: list[str] = field(default_factory=list)
    pools: dict[str, Pool] = field(default_factory=dict)
    registers: list[str] = field(default_factory=list)
    story: str = ""

    @property
    def body(self) -> Block:
        return [statement for part in self.parts for statement in part]


def walk(block: Block) -> Iterator[Statement]:
    """Every statement of the block, at any depth."""
    for statement in block:
        yield statement
        if isinstance(statement, Nesting):
            yield from walk(statement.body)
        if isinstance(statement, If | TryHold):
            yield from walk(statement.otherwise)
