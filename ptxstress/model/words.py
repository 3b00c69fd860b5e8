"""Small pieces of English that findings and reports share."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    """``1 module``, ``1,600 compiles``."""
    plural = "" if number == 1 else "es" if noun.endswith(("s", "sh")) else "s"
    return f"{number:,} {noun}{plural}"


def join(items: Sequence[str], limit: int | None = None) -> str:
    """``a, b and c``; past ``limit`` items, ``a, b and 7 more``."""
    if limit is not None and len(items) > limit:
        items = [*items[: limit - 1], f"{len(items) - limit + 1:,} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
