"""Just enough reading of textual IR, as llvmlite prints it, to join and compare modules."""

import re
from collections.abc import Callable, Iterator

_NAME = r'(?:"[^"]*"|[-\w$.]+)'
# Strings and comments are tokens too, so that nothing inside them passes for a name.
_TOKEN = re.compile(rf'[@%]{_NAME}|^{_NAME}:|[!#]\d+|"[^"]*"|;.*', re.MULTILINE | re.ASCII)
_STATEMENT = re.compile(r"^define\b(?s:.*?)^\}$|^[^;\n].*", re.MULTILINE)
_SYMBOL = re.compile(rf"(?:(?:define|declare)\b[^@]*)?(@{_NAME})", re.ASCII)
_LINKAGE = re.compile(rf"(?:define|@{_NAME} =) (\w+)", re.ASCII)


def statements(module: str) -> list[str]:
    """Split a module into its top-level lines and whole function definitions."""
    return _STATEMENT.findall(module)


def tokens(text: str) -> Iterator[str]:
    """Yield names with their sigil, labels with their colon, strings and comments."""
    return (match[0] for match in _TOKEN.finditer(text))


def rewrite(text: str, replace: Callable[[str], str]) -> str:
    """Pass each of the text's `tokens` through `replace`."""
    return _TOKEN.sub(lambda match: replace(match[0]), text)


def bare(token: str) -> str:
    """Return a name or label without its sigil, quotes or colon."""
    return token.strip("@%:").strip('"')


def symbol(statement: str) -> str | None:
    """Return the function or variable that a statement declares or defines, with its sigil."""
    match = _SYMBOL.match(statement)
    return match[1] if match else None


def is_definition(statement: str) -> bool:
    """Tell whether a statement gives a function its body, or a variable its storage."""
    return _linkage(statement) not in (None, "external", "extern_weak")


def is_local(statement: str) -> bool:
    """Tell whether a statement defines a symbol that other modules cannot see."""
    return _linkage(statement) in ("internal", "private")


def _linkage(statement: str) -> str | None:
    match = _LINKAGE.match(statement)
    return match[1] if match else None
