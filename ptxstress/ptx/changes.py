"""Describes changes that leave PTX valid but break the program that loads it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ptxstress.ptx import syntax
from ptxstress.ptx.lexical import NAME, integer
from ptxstress.ptx.reader import Listing, read
from ptxstress.ptx.renaming import with_names_of
from ptxstress.ptx.scopes import resolve

_BOUNDS = re.compile(
    r"\.(maxntid|reqntid|minnctapersm|maxnctapersm|maxnreg|reqnctapercluster|maxclusterrank"
    r"|explicitcluster|blocksareclusters)\b([^.]*+)"
)
_DIMENSIONS = frozenset({"maxntid", "reqntid", "reqnctapercluster"})
_ADDRESS_SIZE = re.compile(r"\.address_size\s++(\w++)")
_ADDRESS_OF = re.compile(rf"mov\.[ub](32|64)\s++{NAME}\s*+,\s*+(?!%)({NAME})")


@dataclass(frozen=True)
class Change:
    """One change in a module's interface, such as a kernel's signature."""

    kind: str
    """``kernel-became-func``, ``func-became-kernel``, ``launch-bounds``, ``signature``,
    ``pointer-size``, ``missing-function`` or ``added-function``."""
    message: str


def describe(old: str, new: str, ignore_names: tuple[str, ...] = ()) -> list[Change]:
    """The changes to pointer sizes and to the functions that are defined, in the order of ``old``.

    Empty if either text cannot be read, since the validators report that more precisely.
    """
    new = with_names_of(old, new, ignore_names)
    before, after = read(old), read(new)
    if before.defect or after.defect:
        return []
    changes = list(_pointer_changes(old, new))
    were, are = _definitions(before), _definitions(after)
    for name, was in were.items():
        if name in are:
            changes += _function_changes(was, are[name])
        else:
            changes.append(Change("missing-function", f"{_title(was)} is no longer defined"))
    for name, now in are.items():
        if name not in were:
            changes.append(Change("added-function", f"{_title(now)} is new"))
    return changes


def _definitions(listing: Listing) -> dict[str, syntax.Header]:
    headers = (syntax.header(listing.head(item)) for item in listing.items if item.has_body)
    return {header.name: header for header in headers}


def _title(header: syntax.Header) -> str:
    return f"{'kernel' if header.is_kernel else 'function'} '{header.name}'"


def _function_changes(was: syntax.Header, now: syntax.Header) -> Iterator[Change]:
    title = _title(was)
    if was.is_kernel and not now.is_kernel:
        yield Change("kernel-became-func", f"{title} became a .func, which cannot be launched")
        return
    if now.is_kernel and not was.is_kernel:
        yield Change("func-became-kernel", f"{title} became an .entry, which cannot be called")
        return
    if (before := _bounds(was)) != (after := _bounds(now)):
        yield Change(
            "launch-bounds", f"the launch bounds of {title} changed from {before} to {after}"
        )
    if (before := _signature(was)) != (after := _signature(now)):
        yield Change("signature", f"the signature of {title} changed from {before} to {after}")


def _bounds(header: syntax.Header) -> str:
    bounds = []
    for name, operands in _BOUNDS.findall(header.directives):
        values = [str(integer(value)) for value in re.findall(r"\w+", operands)]
        if name in _DIMENSIONS:
            values += ["1"] * (3 - len(values))
        bounds.append(f".{name} {', '.join(values)}".rstrip())
    return " ".join(sorted(bounds)) or "none"


def _signature(header: syntax.Header) -> str:
    parameters = ", ".join(map(_type, header.signature.parameters))
    returns = ", ".join(map(_type, header.signature.returns))
    return f"({parameters}) -> {returns}" if returns else f"({parameters})"


def _type(variable: syntax.PtxVariable) -> str:
    if variable.is_array:
        return f".align {variable.alignment} .b8[{variable.size or ''}]"
    # A bare .ptr is a hint that newer compilers add; the caller passes the same bytes.
    return " ".join(f".{word}" for word in variable.qualifiers if word not in ("param", "ptr"))


def _pointer_changes(old: str, new: str) -> Iterator[Change]:
    was, now = _address_size(old), _address_size(new)
    if was != now:
        yield Change("pointer-size", f"pointers changed from {was} to {now} bits")
        return
    before, after = _address_widths(old), _address_widths(new)
    for space, widths in before.items():
        others = after.get(space, widths)
        if widths.isdisjoint(others):
            message = f"pointers to .{space} changed from {min(widths)} to {min(others)} bits"
            yield Change("pointer-size", message)


def _address_size(text: str) -> int | None:
    match = _ADDRESS_SIZE.search(read(text).code)
    return integer(match[1]) if match else 32


def _address_widths(text: str) -> dict[str, set[int]]:
    """For each state space, the sizes of the registers that take addresses of its variables."""
    bindings = resolve(text)
    taken = {m.start(2): int(m[1]) for m in _ADDRESS_OF.finditer(bindings.listing.code)}
    widths: dict[str, set[int]] = {}
    for symbol in bindings.symbols:
        if symbol.variable and symbol.variable.space in ("shared", "const", "local"):
            for offset in filter(taken.__contains__, symbol.uses):
                widths.setdefault(symbol.variable.space or "", set()).add(taken[offset])
    return widths
