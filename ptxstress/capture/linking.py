"""Joins the modules of one Numba compile into the single module that libNVVM links them into.

Numba hands over a module for each function, and its built-in target one more for the kernel's
wrapper. They are joined as text: LLVM's own linker would upgrade the IR to its version, which
neither libNVVM nor an older LLVM can read.
"""

import re
from collections.abc import Sequence

from ptxstress.ir import reader

_COMPILE_UNIT = re.compile(r"(!\d+) = distinct !DICompileUnit\(")
_NUMBERED_METADATA = re.compile(r"(!\d+) = (.*)")


def link(modules: Sequence[str]) -> str:
    """Return one module that holds all of `modules`; the first is the one with the entry point."""
    parts = _in_order_of_use([reader.statements(module) for module in dict.fromkeys(modules)])
    taken = {reader.symbol(line) for part in parts for line in part if not _is_local(line)}
    numbers: dict[tuple[int, str], int] = {}
    lines = []
    for index, part in enumerate(parts):
        lines += _renamed(part, index, taken, numbers)
    lines = _merge_metadata(_share_compile_unit(_resolve(lines)))
    return "".join(f"\n{line}\n\n" if "\n" in line else f"{line}\n" for line in lines)


def _is_local(statement: str) -> bool:
    """Whether a statement defines a symbol that other modules cannot see."""
    return reader.linkage(statement) in ("internal", "private")


def _in_order_of_use(parts: list[list[str]]) -> list[list[str]]:
    """Order modules by their first use, since Numba's own order changes between processes."""
    homes = {
        reader.symbol(line): index
        for index, part in enumerate(parts)
        for line in part
        if reader.is_definition(line) and not _is_local(line)
    }
    order = [0]
    for index in order:
        for line in parts[index]:
            home = homes.get(reader.symbol(line), index)
            if home not in order and not reader.is_definition(line):
                order.append(home)
    return [parts[index] for index in dict.fromkeys([*order, *range(len(parts))])]


def _renamed(
    part: list[str], index: int, taken: set[str | None], numbers: dict[tuple[int, str], int]
) -> list[str]:
    """Give a module's own symbols, metadata and attribute groups names that no other uses."""
    names = {}
    for line in filter(_is_local, part):
        old = reader.symbol(line) or ""
        # Numba names strings after a hash that may be negative, and PTX has no minus in a name.
        stem = old[1:].strip('"').replace("-", "_")
        new, copies = f'@"{stem}"', 0
        while new in taken:
            copies += 1
            new = f'@"{stem}_{copies}"'
        taken.add(new)
        names[old] = new

    def replace(token: str) -> str:
        if token[0] in "!#":
            return f"{token[0]}{numbers.setdefault((index, token), len(numbers))}"
        return names.get(token, token)

    return [reader.rewrite(line, replace) for line in part]


def _resolve(lines: list[str]) -> list[str]:
    """Drop repeated lines. Keep each symbol's first definition, or else its first declaration."""
    chosen: dict[str, str] = {}
    for line in lines:
        key = reader.symbol(line) or line
        earlier = chosen.get(key)
        if earlier is None or (reader.is_definition(line) and not reader.is_definition(earlier)):
            chosen[key] = line
    return list(chosen.values())


def _share_compile_unit(lines: list[str]) -> list[str]:
    """Put all debug information in the first compile unit: ptxas rejects DWARF with several."""
    units = [match[1] for match in map(_COMPILE_UNIT.match, lines) if match]
    redirected = dict.fromkeys(units[1:], units[0]) if units else {}
    return [
        reader.rewrite(line, lambda token: redirected.get(token, token))
        for line in lines
        if line.partition(" = ")[0] not in redirected
    ]


def _merge_metadata(lines: list[str]) -> list[str]:
    """Move metadata to the end, and join each named list without repeating a flag or version."""
    code = []
    nodes: dict[str, str] = {}
    lists: dict[str, list[str]] = {}
    for line in lines:
        if (members := reader.listed(line)) is not None:
            lists.setdefault(str(reader.defined(line)), []).extend(members)
        elif numbered := _NUMBERED_METADATA.fullmatch(line):
            nodes[numbered[1]] = numbered[2]
        else:
            code.append(line)
    for name, members in lists.items():
        distinct = {nodes.get(member, member): member for member in reversed(members)}
        code.append(f"{name} = !{{ {', '.join(reversed(distinct.values()))} }}")
    return code + [f"{number} = {node}" for number, node in nodes.items()]
