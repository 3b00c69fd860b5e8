"""Writes a program as ``vendor.py``, whose state is in Python's objects or in files."""

from collections.abc import Iterator

from benchmarks.faultgen.rendering import render
from benchmarks.faultgen.statements import (
    Add,
    Block,
    Emit,
    Hold,
    If,
    Load,
    OnHelper,
    Program,
    Store,
)

_OWNERS = {"global": "", "attribute": "settings.", "class": "Registry."}


def as_python(program: Program) -> dict[str, str]:
    """The text of each file, by its name."""
    text = render(
        "vendor.py",
        declarations=list(_declarations(program)),
        globals=_globals(program),
        registers=program.registers,
        body=_indented(program.body, program),
    )
    return {"vendor.py": text}


def _declarations(program: Program) -> Iterator[str]:
    for name, cell in program.cells.items():
        if cell.home in _OWNERS:
            yield f"{_OWNERS[cell.home]}{name} = {cell.first_value}"
        elif cell.home == "item":
            yield f"{name} = {{}}"
    for name, kind in program.locks.items():
        if kind != "flock":
            yield f"{name} = threading.{kind}()"


def _globals(program: Program) -> list[str]:
    return [name for name, cell in program.cells.items() if cell.home == "global"]


def _indented(block: Block, program: Program) -> list[str]:
    return [f"    {line}" for line in _lines(block, program)]


def _lines(block: Block, program: Program) -> Iterator[str]:
    for statement in block:
        match statement:
            case Load(register):
                yield f"step(); {register} = {_read(statement, program)}"
            case Store():
                yield f"step(); {_write(statement, program)}"
            case Add(register, cell, amount, is_atomic=False):
                yield f"step(); {register} = {_read(Load(register, cell), program)} + {amount}"
                yield f"step(); {_write(Store(cell, register), program)}"
            case Add(register, cell, amount):
                yield from _lines([Hold("adding", [Add(register, cell, amount)])], program)
            case Emit(value):
                yield f"lines.append({value})"
            case If(value, body, otherwise):
                yield from (f"if {value}:", *_indented(body, program))
                if otherwise:
                    yield from ("else:", *_indented(otherwise, program))
            case Hold(lock, body):
                yield "step()"
                yield f"with flock({lock!r}):" if program.language == "files" else f"with {lock}:"
                yield from _indented(body, program)
            case OnHelper(body):
                yield "def help():"
                if names := _globals(program):
                    yield f"    global {', '.join(names)}"
                yield f"    nonlocal {', '.join(program.registers)}"
                yield from _indented(body, program)
                yield "helper = threading.Thread(target=help); helper.start(); helper.join()"
            case _:
                raise ValueError(f"only C has {type(statement).__name__}")


def _read(load: Load, program: Program) -> str:
    name, index = load.cell, f"({load.index}) & 15"
    first = program.cells[name].first_value
    match program.cells[name].home:
        case "file":
            return f"read(f'{name}-{{{index}}}', {first})"
        case "environ":
            return f"int(os.environ.get('{name}', {first}))"
        case "thread":
            return f"vars(local).get(('{name}', {index}), {first})"
        case "item":
            return f"{name}.get({index}, {first})"
        case home:
            return f"{_OWNERS[home]}{name}"


def _write(store: Store, program: Program) -> str:
    name, index, value = store.cell, f"({store.index}) & 15", store.value
    match program.cells[name].home:
        case "file":
            return f"write(f'{name}-{{{index}}}', {value}, {store.is_atomic})"
        case "environ":
            return f"os.environ['{name}'] = str({value})"
        case "thread":
            return f"vars(local)['{name}', {index}] = {value}"
        case "item":
            return f"{name}[{index}] = {value}"
        case home:
            return f"{_OWNERS[home]}{name} = {value}"
