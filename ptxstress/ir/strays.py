"""Finds stray text in an IR file, such as a log line, a Markdown fence or a second dump.

It reports only text that no version of LLVM could parse. Doubtful cases are left to LLVM.
"""

import re
from collections.abc import Iterator

from ptxstress.ir import reader

_SHOWN = 80
_BANNER = re.compile(r"^[;# \t]*\*\*\* IR Dump .*", re.MULTILINE)
_DUMPS = "the banner of a dump such as -print-after-all writes; save one whole module"
_MESSAGE = "a compiler's message; save the IR without stderr"
_OTHER = "not LLVM IR; if it is a line of a log, take it out"
_NEVER_IR = (
    (r"[# ]*\*\*\* IR Dump ", _DUMPS),
    (r"```|~~~", "a Markdown fence; keep only what is between the fences"),
    (r"[^\s:]++(?::\d+)*: (?:warning|error|note|remark): .*\w|\d+ warnings? generated", _MESSAGE),
)
_ANYWHERE = re.compile(rf"\n[ \t]*+(?:{'|'.join(form for form, _ in _NEVER_IR)})")
_CAUSES = (
    *_NEVER_IR,
    (".*\x1b", "coloured for a terminal; save the IR without colour"),
    (r"(?i:warning|error|note|remark)\b", _MESSAGE),
    ("", _OTHER),
)
_ENDS_IN_STRING = re.compile(r'(?:target|source_filename)\b[^"]*"_*"')
_BRACKET = re.compile(r"[(){}]")
_TERMINATOR = re.compile(r"\s(?:ret|br|switch|unreachable)\s")
_PARENTHESIS_OR_COLON = re.compile(r"[():]")
_WORD = re.compile(r"\S")


def explain(module: str) -> str | None:
    """A clause that quotes the first stray line and says what it is; None if there is none."""
    pieces = reader.pieces(module)
    passed = 0
    for index, piece in enumerate(pieces):
        code = reader.mask(piece)
        if (place := min(_strays(code, is_statement=index > 0), default=None)) is not None:
            number = passed + piece.count("\n", 0, place)
            line = module.split("\n")[number].strip()
            cause = next(cause for form, cause in _CAUSES if re.match(form, line))
            return _sentence(number, line, cause)
        passed += piece.count("\n")
    # Newer versions write the banner as a comment, and one dump of a whole module is good IR.
    if "IR Dump" in module and (banner := _BANNER.search(module)):
        names = [reader.symbol(piece) for piece in pieces if piece.startswith("define")]
        if len(set(names)) < len(names):
            return _sentence(module.count("\n", 0, banner.start()), banner[0].strip(), _DUMPS)
    return None


def _strays(code: str, is_statement: bool) -> Iterator[int]:
    if found := _ANYWHERE.search(f"\n{code}"):
        yield found.start()
    if found := _WORD.search(code, _end(code) if is_statement else 0):
        yield found.start()
    # A declaration or variable may span lines, but never has a colon outside parentheses.
    if code.startswith(("declare", "@", "%", "$")):
        depth = 0
        for found in _PARENTHESIS_OR_COLON.finditer(code):
            depth += (found[0] == "(") - (found[0] == ")")
            if found[0] == ":" and not depth:
                yield found.start()


def _end(code: str) -> int:
    """The offset at which the statement has certainly ended; ``len(code)`` if that is unknown."""
    if found := _ENDS_IN_STRING.match(code):
        return found.end()
    if code.startswith(("define", "attributes", "!")):
        # A function's header can hold brackets too, so look for the end only after a terminator.
        body = _TERMINATOR.search(code) if code.startswith("define") else _WORD.search(code)
        depth = 0
        for bracket in _BRACKET.finditer(code):
            depth += 1 if bracket[0] in "({" else -1
            if body and not depth and bracket.start() > body.start():
                return bracket.end()
    return len(code)


def _sentence(number: int, line: str, cause: str) -> str:
    shown = line if len(line) <= _SHOWN else f"{line[:_SHOWN]}…"
    return f"its line {number + 1}, {shown!r}, is {cause}"
