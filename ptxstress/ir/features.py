"""What a module of textual IR holds: its features, kernels, discardable functions and target."""

import graphlib
import re
from collections.abc import Iterator
from itertools import pairwise

from ptxstress.ir import reader
from ptxstress.ir.reader import NAME, STRING


def _keyword(word: str) -> re.Pattern[str]:
    """A pattern for ``word`` as a keyword, never as part of a name or a label."""
    # The word comes first so that the search can skip ahead to it.
    return re.compile(rf"{word}(?<![-\w$.%@!#]{word})(?![-\w$.:])")


_DISCARDABLE = {"private", "internal", "linkonce", "linkonce_odr", "available_externally"}
_LAUNCH_BOUND = re.compile(r"(?:maxntid|reqntid)[xyz]?|minctasm|maxnreg|maxclusterrank")
_MARKS = {
    "atomics": (_keyword("atomicrmw"), _keyword("cmpxchg"), _keyword("atomic")),
    "branches": (re.compile(_keyword("br").pattern + r"\s+i1\b"), _keyword("switch")),
    "constant memory": (re.compile(r"addrspace\s*\(\s*4\s*\)"),),
    "debug info": (re.compile(r"!DICompileUnit\s*\("),),
    "float division": (_keyword("fdiv"),),
    "shared memory": (re.compile(r"addrspace\s*\(\s*3\s*\)"),),
    "stack variables": (_keyword("alloca"),),
}
_VARIABLE = re.compile(r"[\s=](?:global|constant)\b")
_CALL = _keyword("call")
_CALLEE = re.compile(rf'(@{NAME})\s*+|(%{NAME})(\s*+)(?=\()|\s(asm)[\s"]|\sinttoptr\b')
_PROPERTY = re.compile(rf"!({STRING})\s*,\s*(?:i\d+\s+(\w+))?")
_ATTRIBUTE = re.compile(rf'"nvvm\.(?:{_LAUNCH_BOUND.pattern})"\s*=')
_TRIPLE = re.compile(rf"target\s+triple\s*=\s*({STRING})")
_INNERMOST = re.compile(r"[(\[{<]([^()\[\]{}<>]*+)[)\]}>]")
_DEEPEST_TYPE = 8
# After _flatten, a parameter starts with its type, and a `*` or `addrspace` makes that a pointer.
_STRUCT = re.compile(r"\sbyval\b|,\s*+(?:STRUCT|%[^\s,*]++)\s*+(?!\*|addrspace|PARENS)")
_VECTOR = re.compile(r",\s*+VECTOR\s*+(?!\*|addrspace|PARENS)")


def features(text: str) -> frozenset[str]:
    """The features that the module uses, worded for reports, such as "indirect calls"."""
    module = reader.statements(text)
    code = reader.mask("\n".join(module))
    marked = (name for name, marks in _MARKS.items() if any(mark.search(code) for mark in marks))
    return frozenset((*marked, *_of_calls(module), *_of_globals(module), *_of_annotations(module)))


def kernels(text: str) -> frozenset[str]:
    """The functions that the module defines and declares to be kernels, by their names in IR."""
    module = reader.statements(text)
    annotated = {name for name, *entry in _annotations(module) if entry == ["kernel", "1"]}
    return frozenset(
        name
        for name, function in _functions(module)
        for words in [set(function.partition("@")[0].split())]
        if name in annotated or words & {"ptx_kernel", "cc71"} or words >= {"cc", "71"}
    )


def discardable(text: str) -> frozenset[str]:
    """The defined functions whose linkage lets an optimiser drop them."""
    functions = _functions(reader.statements(text))
    return frozenset(name for name, code in functions if reader.linkage(code) in _DISCARDABLE)


def triple(text: str) -> str | None:
    """The module's target triple, or None if it has none."""
    stated = filter(None, map(_TRIPLE.match, reversed(reader.statements(text))))
    return next((reader.bare(found[1]) for found in stated), None)


def _functions(module: list[str]) -> Iterator[tuple[str, str]]:
    """The name and the text of each function that is defined."""
    for statement in module:
        if statement.startswith("define") and (name := reader.symbol(statement)):
            yield reader.bare(name), statement


def _annotations(module: list[str]) -> Iterator[tuple[str, str, str]]:
    """The global, the key and the integer value of each entry of ``!nvvm.annotations``."""
    lists = (each for each in module if reader.defined(each) == "!nvvm.annotations")
    listed = {node for each in lists for node in reader.listed(each) or ()}
    for node in (each for each in module if reader.defined(each) in listed):
        for name in [token for token in reader.tokens(node) if token[0] == "@"][:1]:
            for key, value in _PROPERTY.findall(node):
                yield reader.bare(name), reader.bare(key), value


def _calls(function: str, types: set[str]) -> Iterator[tuple[str | None, bool, list[str]]]:
    """For each call: the callee's name (None if not a global), whether it is asm, the arguments."""
    code = reader.mask(function)
    for start, end in pairwise([*(call.end() for call in _CALL.finditer(code)), len(code)]):
        for found in _CALLEE.finditer(code, start, end):
            name = reader.bare(function[found.start() : found.end()].strip())
            # In `call %pair (i32, ...) @f(…)` the first name is a type.
            if not (found[3] and name in types):
                rest = code[found.end() : end]
                arguments = reader.arguments(rest, 0)[0] if rest.startswith("(") else []
                yield name if found[1] else None, bool(found[4]), arguments
                break


def _of_calls(module: list[str]) -> Iterator[str]:
    types = {reader.bare(reader.defined(each) or "") for each in module if each[0] == "%"}
    callees: dict[str, set[str]] = {}
    passed: set[str] = set()
    for name, function in _functions(module):
        passed.update(map(reader.mask, reader.parameters(function)[1]))
        called = callees.setdefault(name, set())
        for callee, is_assembly, arguments in _calls(function, types):
            if is_assembly:
                yield "inline assembly"
            elif callee is None:
                yield "indirect calls"
                passed.update(arguments)
            elif callee.startswith("llvm."):
                if callee.startswith("llvm.nvvm.atomic."):
                    yield "atomics"
                if not callee.startswith("llvm.dbg."):
                    yield "intrinsics"
            else:
                yield "direct calls"
                if callee in ("vprintf", "printf"):
                    yield "printf"
                called.add(callee)
                passed.update(arguments)
    try:
        graphlib.TopologicalSorter(callees).prepare()
    except graphlib.CycleError:
        yield "recursion"
    parameters = _flatten("," + ",".join(passed))
    if _STRUCT.search(parameters):
        yield "struct arguments"
    if _VECTOR.search(parameters):
        yield "vector arguments"


def _flatten(parameters: str) -> str:
    """Replace each bracketed group with ``PARENS``, ``VECTOR`` or (arrays too) ``STRUCT``."""

    def word(group: re.Match[str]) -> str:
        if group[0][0] == "(":
            return " PARENS "
        return " VECTOR " if group[0][0] == "<" and group[1].strip() != "STRUCT" else " STRUCT "

    for _ in range(_DEEPEST_TYPE):
        parameters, groups = _INNERMOST.subn(word, parameters)
        if not groups:
            break
    return parameters


def _of_globals(module: list[str]) -> Iterator[str]:
    for statement in module:
        if statement[0] == "@" and not reader.bare(reader.symbol(statement) or "").startswith(
            "llvm."
        ):
            definition = reader.mask(statement)[1:]
            if _VARIABLE.search(definition):
                yield "globals"
                if "@" in definition:
                    yield "tables of pointers"


def _of_annotations(module: list[str]) -> Iterator[str]:
    for _, key, _ in _annotations(module):
        yield "annotations"
        if _LAUNCH_BOUND.fullmatch(key):
            yield "launch bounds"
    # Newer IR states them as attributes, such as "nvvm.maxntid"="256".
    if any(map(_ATTRIBUTE.search, module)):
        yield "launch bounds"
