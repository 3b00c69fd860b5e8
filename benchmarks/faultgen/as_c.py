"""Writes a program as C: ``vendor.c``, and ``plugin.c`` if it has a plug-in."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.faultgen.rendering import render
from benchmarks.faultgen.statements import (
    Add,
    Allocate,
    Block,
    CompareSwap,
    Emit,
    Free,
    Hold,
    If,
    InPlugin,
    Let,
    Load,
    LoadItem,
    Nesting,
    OnBlock,
    OnCell,
    OnHelper,
    OnPool,
    Program,
    Repeat,
    Store,
    StoreItem,
    TryHold,
    Wait,
    Wake,
    While,
)


class _LockCalls(NamedTuple):
    type: str
    take: str
    attempt: str
    """Is true if it failed."""
    release: str


_LOCKS = {
    "mutex": _LockCalls(
        "pthread_mutex_t",
        "pthread_mutex_lock(&{})",
        "pthread_mutex_trylock(&{})",
        "pthread_mutex_unlock(&{})",
    ),
    "rwlock": _LockCalls(
        "pthread_rwlock_t",
        "pthread_rwlock_wrlock(&{})",
        "pthread_rwlock_trywrlock(&{})",
        "pthread_rwlock_unlock(&{})",
    ),
    "spin": _LockCalls(
        "int",
        "while (__atomic_exchange_n(&{}, 1, __ATOMIC_ACQUIRE)) sched_yield()",
        "__atomic_exchange_n(&{}, 1, __ATOMIC_ACQUIRE)",
        "__atomic_store_n(&{}, 0, __ATOMIC_RELEASE)",
    ),
}


def as_c(program: Program) -> dict[str, str]:
    """The text of each file, by its name."""
    plugin = _File(program)
    vendor = _File(program, plugin)
    body = vendor.indented(program.body)
    if shared := vendor.state & plugin.state:
        raise ValueError(f"used both inside and outside the plug-in: {', '.join(sorted(shared))}")
    has_plugin = bool(plugin.functions)
    text = vendor.render("vendor.c", body=body, pools=program.pools, has_plugin=has_plugin)
    return {"vendor.c": text} | ({"plugin.c": plugin.render("plugin.c")} if has_plugin else {})


def _value(text: str) -> str:
    return re.sub(r"\b(key|rare|r\d+)\b", r"j->\1", text)


class _File:
    """Translates statements, and collects the functions and the state that they need."""

    def __init__(self, program: Program, plugin: "_File | None" = None) -> None:
        self._program, self._plugin = program, plugin or self
        self._has_blocks = False
        self.functions: dict[str, list[str]] = {}
        self.state: set[str] = set()

    def render(self, file_name: str, **values: object) -> str:
        program = self._program
        return render(
            file_name,
            registers=program.registers,
            cells={name: cell for name, cell in program.cells.items() if name in self.state},
            locks={
                name: _LOCKS[kind].type
                for name, kind in program.locks.items()
                if name in self.state
            },
            conditions=[name for name in program.conditions if name in self.state],
            has_blocks=self._has_blocks,
            functions=self.functions,
            **values,
        )

    def indented(self, block: Block) -> list[str]:
        return [f"  {line}" for line in self._lines(block)]

    def _lines(self, block: Block) -> Iterator[str]:
        for statement in block:
            match statement:
                case Emit(value):
                    yield f"emit(j, {_value(value)});"
                case Let(register, value):
                    yield f"j->{register} = {_value(value)};"
                case Wait(condition, lock):
                    self.state.add(condition)
                    yield f"STEP; pthread_cond_wait(&{condition}, &{lock});"
                case Wake(condition, wakes_all):
                    self.state.add(condition)
                    call = "broadcast" if wakes_all else "signal"
                    yield f"STEP; pthread_cond_{call}(&{condition});"
                case Load() | Store() | Add() | CompareSwap():
                    yield f"STEP; {self._on_cell(statement)};"
                case Allocate() | Free() | LoadItem() | StoreItem():
                    yield self._on_block(statement)
                case _:
                    yield from self._nesting(statement)

    def _nesting(self, statement: Nesting) -> list[str]:
        match statement:
            case If(value, body, otherwise):
                return self._if(_value(value), self.indented(body), otherwise)
            case While(value, body):
                return [f"while ({_value(value)}) {{", *self.indented(body), "}"]
            case Repeat(n, turns, body):
                loop = _value(f"for ({n} = 0; {n} < ({turns}); {n}++) {{")
                return [loop, *self.indented(body), "}"]
            case Hold(lock, body, is_shared):
                calls = self._calls(lock)
                take = f"pthread_rwlock_rdlock(&{lock})" if is_shared else calls.take
                return [f"STEP; {take};", *self.indented(body), f"STEP; {calls.release};"]
            case TryHold(lock, body, otherwise):
                calls = self._calls(lock)
                held = [*self.indented(body), f"  STEP; {calls.release};"]
                return ["STEP;", *self._if(f"!{calls.attempt}", held, otherwise)]
            case OnHelper(body):
                lines = ["  struct job *j = job;", *self.indented(body), "  return 0;"]
                number = self._define("static void *help{}(void *job)", lines)
                start = f"pthread_create(&helper, 0, help{number}, j)"
                return [f"{{ pthread_t helper; {start}; pthread_join(helper, 0); }}"]
            case InPlugin(body):
                number = self._plugin._define(
                    "void entry{}(struct job *j)", self._plugin.indented(body)
                )
                return [f'call_plugin("entry{number}", j);']
            case OnPool(pool, register, body):
                lines = [f"  j->{register} = worker;", *self.indented(body)]
                number = self._define("static void task{}(struct job *j, int worker)", lines)
                run = f"STEP; run_on(&{pool}, task{number}, j);"
                if self._program.pools[pool].starts_at_load:
                    return [run]
                return [f"pthread_once(&once_{pool}, start_{pool});", run]

    def _if(self, test: str, lines: list[str], otherwise: Block) -> list[str]:
        rest = ["} else {", *self.indented(otherwise)] if otherwise else []
        return [f"if ({test}) {{", *lines, *rest, "}"]

    def _define(self, signature: str, lines: list[str]) -> int:
        """Adds a function, and gives the number that completes its name."""
        number = len(self.functions)
        self.functions[signature.format(number)] = lines
        return number

    def _calls(self, lock: str) -> _LockCalls:
        self.state.add(lock)
        return _LockCalls(*(text.format(lock) for text in _LOCKS[self._program.locks[lock]]))

    def _on_cell(self, access: OnCell) -> str:
        name, cell = access.cell, self._program.cells[access.cell]
        self.state.add(name)
        is_lazy = cell.home in ("lazy", "mapped")
        words = f"(pthread_once(&once_{name}, make_{name}), {name})" if is_lazy else name
        index = access.index if isinstance(access, Load | Store) else "0"
        word = f"{words}[{index}]" if index.isdigit() else f"{words}[({_value(index)}) & 15]"

        load = f"__atomic_load_n(&{word}, __ATOMIC_SEQ_CST)" if cell.is_atomic else word

        def store(value: str) -> str:
            if cell.is_atomic:
                return f"__atomic_store_n(&{word}, {_value(value)}, __ATOMIC_SEQ_CST)"
            return f"{word} = {_value(value)}"

        match access:
            case Load(register):
                return f"j->{register} = {load}"
            case Store(value=value):
                return store(value)
            case Add(register, _, amount, is_atomic):
                if is_atomic:
                    return (
                        f"j->{register} = __atomic_add_fetch(&{word}, {amount}, __ATOMIC_SEQ_CST)"
                    )
                return f"j->{register} = PLAIN_ADD({word}, {amount})"
            case CompareSwap(old, _, expected, value, is_atomic):
                if is_atomic:
                    operands = _value(f"{expected}, {value}")
                    return f"j->{old} = __sync_val_compare_and_swap(&{word}, {operands})"
                return (
                    f"j->{old} = {load}; STEP; if (j->{old} == ({_value(expected)})) {store(value)}"
                )

    def _on_block(self, access: OnBlock) -> str:
        self._has_blocks = True
        match access:
            case Allocate(register, size):
                return _value(f"{register} = allocate({size});")
            case Free(address, is_deferred):
                if is_deferred:
                    return "/* The old block stays, for those that are still reading it. */"
                return _value(f"STEP; scribble_and_free({address});")
            case LoadItem(register, address, index):
                return _value(f"STEP; {register} = ((volatile int *){address})[{index}];")
            case StoreItem(address, value, index):
                return _value(f"STEP; ((volatile int *){address})[{index}] = {value};")
