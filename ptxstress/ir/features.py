"""What a module of textual IR holds: its features, its kernels, and what may be dropped."""

import graphlib
import re
from collections.abc import Iterator

from ptxstress.ir.reader import Reader, keyword

_DISCARDABLE = {"private", "internal", "linkonce", "linkonce_odr", "available_externally"}
_LAUNCH_BOUND = re.compile(r"(?:maxntid|reqntid)[xyz]?|minctasm|maxnreg|maxclusterrank")
_MARKS = {
    "atomics": (keyword("atomicrmw"), keyword("cmpxchg"), keyword("atomic")),
    "branches": (re.compile(keyword("br").pattern + r"\s+i1\b"), keyword("switch")),
    "constant memory": (re.compile(r"addrspace\s*\(\s*4\s*\)"),),
    "debug info": (re.compile(r"!DICompileUnit\s*\("),),
    "float division": (keyword("fdiv"),),
    "shared memory": (re.compile(r"addrspace\s*\(\s*3\s*\)"),),
    "stack variables": (keyword("alloca"),),
}
_VARIABLE = re.compile(r"(?:^| )(?:global|constant)\b")
_INNERMOST = re.compile(r"[(\[{<]([^()\[\]{}<>]*+)[)\]}>]")
_DEEPEST_TYPE = 8
# After _flatten, a parameter starts with its type, and a `*` or `addrspace` makes that a pointer.
_STRUCT = re.compile(r"\sbyval\b|,\s*+(?:STRUCT|%[^\s,*]++)\s*+(?!\*|addrspace|PARENS)")
_VECTOR = re.compile(r",\s*+VECTOR\s*+(?!\*|addrspace|PARENS)")


def features(text: str) -> frozenset[str]:
    """The features that the module uses, each a phrase that can follow "all with"."""
    reader = Reader(text)
    marked = (name for name, marks in _MARKS.items() if any(m.search(reader.code) for m in marks))
    return frozenset((*marked, *_of_calls(reader), *_of_globals(reader), *_of_annotations(reader)))


def kernels(text: str) -> frozenset[str]:
    """The functions that the module defines and declares to be kernels, by their names in IR."""
    reader = Reader(text)
    annotated = {name for name, *entry in reader.annotations() if entry == ["kernel", "1"]}
    return frozenset(
        function.name
        for function in reader.functions()
        if function.name in annotated
        or function.prefix & {"ptx_kernel", "cc71"}
        or function.prefix >= {"cc", "71"}
    )


def discardable(text: str) -> frozenset[str]:
    """The defined functions whose linkage lets an optimiser drop them."""
    return frozenset(f.name for f in Reader(text).functions() if f.prefix & _DISCARDABLE)


def _of_calls(reader: Reader) -> Iterator[str]:
    callees: dict[str, set[str]] = {}
    lists = set()
    for function in reader.functions():
        lists.add(function.parameters)
        called = callees.setdefault(function.name, set())
        for call in reader.calls(function):
            if call.assembly:
                yield "inline assembly"
            elif call.callee is None:
                yield "indirect calls"
                lists.add(call.arguments)
            elif call.callee.startswith("llvm."):
                if call.callee.startswith("llvm.nvvm.atomic."):
                    yield "atomics"
                if not call.callee.startswith("llvm.dbg."):
                    yield "intrinsics"
            else:
                yield "direct calls"
                if call.callee in ("vprintf", "printf"):
                    yield "printf"
                called.add(call.callee)
                lists.add(call.arguments)
    try:
        graphlib.TopologicalSorter(callees).prepare()
    except graphlib.CycleError:
        yield "recursion"
    parameters = _flatten("," + ",".join(lists))
    if _STRUCT.search(parameters):
        yield "struct arguments"
    if _VECTOR.search(parameters):
        yield "vector arguments"


def _flatten(parameters: str) -> str:
    """Replace each bracketed group by one word for its sort."""

    def word(group: re.Match[str]) -> str:
        if group[0][0] == "(":
            return " PARENS "
        return " VECTOR " if group[0][0] == "<" and group[1].strip() != "STRUCT" else " STRUCT "

    for _ in range(_DEEPEST_TYPE):
        parameters, groups = _INNERMOST.subn(word, parameters)
        if not groups:
            break
    return parameters


def _of_globals(reader: Reader) -> Iterator[str]:
    for name, definition in reader.globals():
        if not name.startswith("llvm.") and _VARIABLE.search(definition):
            yield "globals"
            if "@" in definition:
                yield "tables of pointers"


def _of_annotations(reader: Reader) -> Iterator[str]:
    for _, key, _ in reader.annotations():
        yield "annotations"
        if _LAUNCH_BOUND.fullmatch(key):
            yield "launch bounds"
    # Newer IR states them as attributes, such as "nvvm.maxntid"="256".
    for number in re.findall(r'"(\d+)"\s*=\s*"', reader.code):
        key = reader.strings[int(number)]
        if key.startswith("nvvm.") and _LAUNCH_BOUND.fullmatch(key, len("nvvm.")):
            yield "launch bounds"
