"""Compares the kernels of a module's PTX with those that its IR declares."""

import re

from ptxstress.ir import features as ir
from ptxstress.ptx import summary

_FUNC = re.compile(r"\.func\s+(?:\([^()]*\)\s*)?([\w$%]+)")


def undeclared(text: str, ptx: str) -> list[str]:
    """The ``.entry`` functions that are ordinary functions in the IR ``text``."""
    declared = set(map(_essence, ir.kernels(text)))
    extra = (name for name in summary.entries(ptx) if _essence(name) not in declared)
    return [name for name in extra if f"@{name}(" in text]


def lost(text: str, ptx: str) -> list[str]:
    """The IR's kernels that have no ``.entry``, except those that an optimiser was free to drop."""
    entries = set(map(_essence, summary.entries(ptx)))
    if not (absent := {name for name in ir.kernels(text) if _essence(name) not in entries}):
        return []
    functions = set(map(_essence, _FUNC.findall(ptx)))
    return sorted(
        absent - {name for name in ir.discardable(text) if _essence(name) not in functions}
    )


def _essence(name: str) -> str:
    """A name without the characters that a back end rewrites to make it legal in PTX."""
    return re.sub(r"_\$_|[^A-Za-z0-9_]", "", name)
