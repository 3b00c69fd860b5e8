"""A file name for a captured module: readable, and the same whenever the code is the same."""

import hashlib
import re
from collections.abc import Sequence

from ptxstress.ir import features, reader

_LENGTH = re.compile(r"\d+")
# Numba tags each mangled name with a count of the functions that its process has seen.
_COUNTER = re.compile(r"B\d+v\d+")
_LONGEST_NAME = 64


def file_name(module: str, flags: Sequence[str] = ()) -> str | None:
    """Return a name such as `saxpy-3f09c1d2a7.ll`, or None for a module that holds no code."""
    statements = reader.statements(module)
    symbols = (reader.symbol(line) for line in statements if line.startswith("define"))
    functions, kernels = list(map(reader.bare, filter(None, symbols))), features.kernels(module)
    if not functions:
        return None
    entry = next((name for name in functions if name in kernels), functions[0])
    return f"{_readable(entry)}-{_fingerprint([*statements, *sorted(flags)])}.ll"


def _readable(mangled: str) -> str:
    """Return the Python function's own name, in characters that are safe in any file system."""
    name = mangled
    if mangled.startswith("_Z"):
        position = 3 if mangled.startswith("_ZN") else 2
        while length := _LENGTH.match(mangled, position):
            position = length.end() + int(length[0])
            name = mangled[length.end() : position]
    name = re.sub(r"_3c(\w+)_3e", r"\1", name)  # <lambda>
    return re.sub(r"\W+", "_", name, flags=re.ASCII)[:_LONGEST_NAME] or "kernel"


def _fingerprint(statements: list[str]) -> str:
    """Hash the code with the names that it defines replaced by their order of appearance.

    Those names hold counters and string hashes, which differ from one process to the next.
    """
    defined = [reader.symbol(line) for line in statements if reader.is_definition(line)]
    symbols = {symbol: f"@{index}" for index, symbol in enumerate(defined)}
    types = {line.partition(" = type ")[0] for line in statements if line.startswith("%")}
    values: dict[str, int] = {}

    def replace(token: str) -> str:
        if token.startswith(("@", '"')):
            return symbols.get(token) or _COUNTER.sub("", token)
        if token not in types and (token.startswith("%") or token.endswith(":")):
            return f"%{values.setdefault(reader.bare(token), len(values))}"
        return token

    digest = hashlib.sha256()
    for statement in statements:
        values.clear()
        digest.update(reader.rewrite(statement, replace).encode() + b"\n")
    return digest.hexdigest()[:10]
