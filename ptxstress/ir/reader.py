"""A shallow reader of textual IR, for any version of LLVM, in time linear in the text.

It cuts a module into statements and finds the names in them. It checks nothing: LLVM does that.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

STRING = r'"[^"]*"'
NAME = rf"(?:[-\w$.]++|{STRING})"

_STRING = re.compile(STRING)
_COMMENT = re.compile(rf"({STRING})|;[^\n\r]*|(/\*(?s:.*?)(?:\*/|\Z))")
# Finds the start of each top-level statement. These openings cannot occur inside a function or a
# constant, so brackets need no counting.
_OPENING = re.compile(
    rf"{STRING}|(\s(?=(?:define|declare)(?![-\w$.:])|[@$!^]{NAME}\s*+=|%{NAME}\s*+=\s*+type\b"
    r"|attributes\s++#|(?:target\s++\w++|source_filename|deplibs)\s*+=|module\s++asm\b)"
    r"|\n(?=uselistorder))"
)
# Strings are tokens too, so that nothing inside them passes for a name.
_TOKEN = re.compile(rf"[%@$]{NAME}|^{NAME}:|[!#]\d+|{STRING}", re.MULTILINE)
_PIECE = re.compile(rf'{STRING}|[(\[{{<]|[)\]}}>]|[,\n]|[^"(\[{{<)\]}}>,\n]+')
_DEFINED = re.compile(rf"(?:attributes\s+)?([%@$!#]{NAME})\s*=")
_FUNCTION = re.compile(rf'(?:define|declare)\b(?:[^@"]++|{STRING})*+(@{NAME})')
_LINKAGE = re.compile(rf"(?:define\s|@{NAME}\s*=)\s*(\w*)")
_LABEL = re.compile(rf"({NAME}):$")
_LIST = re.compile(r"(!(?!\d)[-\w$.]+)\s*=\s*!\{(.*)\}$", re.DOTALL)
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")


@lru_cache(maxsize=1)  # several questions are asked of one module in a row
def pieces(module: str) -> tuple[str, ...]:
    """The module without comments, split before each top-level statement. Newlines are kept.

    The first piece is what comes before any statement.
    """
    code = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), module)
    cuts = [found.start() for found in _OPENING.finditer(f"\n{code}") if found[1]]
    return tuple(code[start:end] for start, end in pairwise([0, *cuts, len(code)]))


def statements(module: str) -> list[str]:
    """The statements at file scope, without comments. A function's definition is one."""
    return list(filter(None, map(str.strip, pieces(module))))


def rewrite_strings(module: str, replace: Callable[[str], str]) -> str:
    """Pass each string, with its quotes, through ``replace``. Comments stay as they are."""
    return _COMMENT.sub(lambda found: replace(found[1]) if found[1] else found[0], module)


def mask(code: str) -> str:
    """``code`` with the contents of its strings replaced by ``_``, so that offsets still hold."""
    return _STRING.sub(lambda found: f'"{"_" * (len(found[0]) - 2)}"', code)


def tokens(code: str) -> list[str]:
    """Names with their sigil, labels with their colon, and strings."""
    return _TOKEN.findall(code)


def rewrite(code: str, replace: Callable[[str], str]) -> str:
    """Pass each of the code's ``tokens`` through ``replace``."""
    return _TOKEN.sub(lambda found: replace(found[0]), code)


def bare(token: str) -> str:
    """A name, label or string without its sigil, colon, quotes or escapes."""
    raw = token.strip("@%:").strip('"').encode(errors="replace")
    unescaped = _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), raw)
    return unescaped.decode(errors="replace")


def defined(statement: str) -> str | None:
    """The name that a statement or an instruction declares or defines, with its sigil."""
    found = _FUNCTION.match(statement) or _DEFINED.match(statement)
    return found[1] if found else None


def symbol(statement: str) -> str | None:
    """The ``@`` name of the function or variable that a statement declares or defines, or None."""
    name = defined(statement)
    return name if name and name.startswith("@") else None


def is_definition(statement: str) -> bool:
    """Whether a statement gives a function its body, or a variable its storage."""
    return linkage(statement) not in (None, "external", "extern_weak")


def linkage(statement: str) -> str | None:
    """The word after ``define`` or ``@name =``, which is the linkage if one is stated."""
    found = _LINKAGE.match(statement)
    return found[1] if found else None


def label(line: str) -> str | None:
    """``%name`` if the line is the label ``name:``; otherwise None."""
    found = _LABEL.match(line)
    return f"%{found[1]}" if found else None


def listed(statement: str) -> list[str] | None:
    """The operands of named metadata, such as ``!nvvm.annotations``; None for other statements."""
    found = _LIST.match(statement)
    return split(found[2], ",") if found else None


def split(code: str, separator: str) -> list[str]:
    """The parts between the separators that lie outside all brackets and strings."""
    cuts = [piece.start() for piece, depth in _depths(code) if piece[0] == separator and not depth]
    parts = (code[a + 1 : b].strip() for a, b in pairwise([-1, *cuts, len(code)]))
    return [part for part in parts if part]


def arguments(code: str, start: int) -> tuple[list[str], int]:
    """The items in the parentheses that open at ``start``, and the offset where they close."""
    end = next((piece.start() for piece, depth in _depths(code, start) if not depth), len(code))
    return split(code[start + 1 : end], ","), end


def parameters(function: str) -> tuple[str, list[str], str]:
    """Split a function into the text up to ``(``, the parameters, and the text from ``)`` on."""
    found = _FUNCTION.match(function)
    start = max(0, function.find("(", found.end() if found else 0))
    given, end = arguments(function, start)
    return function[: start + 1], given, function[end:]


def head_and_body(function: str) -> tuple[str, str]:
    """Split a function's definition into its header and the text inside its body's braces."""
    braces = (piece.start() for piece, depth in _depths(function) if (piece[0], depth) == ("{", 1))
    start = max(braces, default=0)
    return function[:start].strip(), function[start + 1 : -1]


def _depths(code: str, start: int = 0) -> Iterator[tuple[re.Match[str], int]]:
    """Each piece of the code, and the number of brackets open after it."""
    depth = 0
    for piece in _PIECE.finditer(code, start):
        depth += (piece[0] in "([{<") - (piece[0] in ")]}>")
        yield piece, depth
