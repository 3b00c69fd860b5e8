"""The mistakes that can be made in an idiom. Whether one does harm is for ``truth`` to say."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from benchmarks.faultgen.statements import (
    Add,
    Block,
    CompareSwap,
    Free,
    Hold,
    If,
    InPlugin,
    Let,
    Load,
    Nesting,
    OnPool,
    Program,
    Repeat,
    Statement,
    Store,
    TryHold,
    Wait,
    Wake,
    While,
)

SPARE_LOCK = "spare"
"""A lock that no correct idiom takes."""


class Slip(NamedTuple):
    name: str
    block: Block


def slips(block: Block, program: Program) -> Iterator[Slip]:
    """Every block that differs from this one by one slip."""
    for n, (first, second) in enumerate(pairwise(block)):
        if name := _name_of_swap(first, second, program):
            yield Slip(name, [*block[:n], second, first, *block[n + 2 :]])
    for n, statement in enumerate(block):
        for name, instead in (*_of(statement, program), *_within(statement, program)):
            yield Slip(name, [*block[:n], *instead, *block[n + 1 :]])


def _name_of_swap(first: Statement, second: Statement, program: Program) -> str | None:
    match first, second:
        case Store(), Store():
            return "stores swapped"
        case ((Add() | Repeat() | InPlugin()), Store()) | (Add(), Hold(body=[_, Wake()])):
            return "published too early"
        case Load(), Store(cell) if program.cells[cell].is_atomic:
            return "released too early"
        case Load(), Hold(body=[_, Wake()]):
            return "released too early"
    return None


def _within(statement: Statement, program: Program) -> Iterator[Slip]:
    if isinstance(statement, Nesting):
        for name, body in slips(statement.body, program):
            yield Slip(name, [replace(statement, body=body)])
    if isinstance(statement, If | TryHold):
        for name, otherwise in slips(statement.otherwise, program):
            yield Slip(name, [replace(statement, otherwise=otherwise)])


def _of(statement: Statement, program: Program) -> Iterator[Slip]:
    match statement:
        case Add(is_atomic=True):
            yield Slip("not atomic", [replace(statement, is_atomic=False)])
        case Store() if program.language == "files":
            yield Slip("not atomic", [replace(statement, is_atomic=False)])
        case CompareSwap():
            yield Slip("compared, then swapped", [replace(statement, is_atomic=False)])
        case Hold():
            yield from _of_hold(statement, program)
        case TryHold(lock, body, otherwise):
            yield Slip("failure ignored", [TryHold(lock, body, body)])
            yield Slip("nothing done on failure", [TryHold(lock, body)])
            yield Slip("waits instead of trying", [Hold(lock, body)])
            yield Slip("unlocked too early", [TryHold(lock, body[:-1], otherwise), body[-1]])
        case While(value, body):
            waits = isinstance(body[0], Wait | Load)
            yield Slip("no wait" if waits else "no retry", [])
            yield Slip("if instead of while", [If(value, body)])
        case Wake(condition, wakes_all):
            yield Slip("no wake-up", [])
            if wakes_all:
                yield Slip("wakes only one", [Wake(condition)])
        case Free(address, is_deferred=True):
            yield Slip("old block freed", [Free(address)])
        case OnPool(pool, worker, body):
            yield Slip("task ends too early", [OnPool(pool, worker, body[:-1]), body[-1]])
            yield Slip("workers share a number", [OnPool(pool, worker, [Let(worker, "0"), *body])])


def _of_hold(hold: Hold, program: Program) -> Iterator[Slip]:
    def held(part: Block) -> Hold:
        return replace(hold, body=part)

    body, middle = hold.body, len(hold.body) // 2
    yield Slip("no lock", body)
    yield Slip("another lock", [Hold(SPARE_LOCK, body)])
    if program.locks[hold.lock] == "rwlock" and not hold.is_shared:
        yield Slip("a reader's lock", [replace(hold, is_shared=True)])
    if isinstance(inner := body[0], Hold):
        yield Slip("locks in the other order", [Hold(inner.lock, [held(inner.body)])])
    if len(body) > 1:
        yield Slip("locked too late", [body[0], held(body[1:])])
        yield Slip("unlocked too early", [held(body[:-1]), body[-1]])
        yield Slip("lock dropped midway", [held(body[:middle]), held(body[middle:])])
