"""What `capture` and a run of a whole pipeline need to know of a JIT."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..imports import Watcher
    from ..spooling import Spooler


class Jit:
    """`arguments` are always those of one call of an entry point, by the parameters' names."""

    name: str
    entry_points: tuple[str, ...]
    """The public functions by which a script compiles explicitly, with their modules."""
    name_patterns: tuple[str, ...] = ()
    """For `--ignore-names`: the parts of its symbols that count up through a process."""

    def prepare(self, imports: Watcher) -> None:
        """Arrange whatever it needs in order to compile with no GPU."""

    def watch_back_end(self, imports: Watcher, spool: Spooler) -> None:
        """Arrange for the IR that it hands to its back end to go into the spool."""

    def describe(self, arguments: dict[str, Any]) -> tuple[str, object, object] | None:
        """The kernel's name, the kernel, and what else sets the call apart. None if it has no PTX.

        It must leave the JIT as cold as it was.
        """
        raise NotImplementedError

    def summarise(self, arguments: dict[str, Any], result: Any) -> dict[str, str]:
        """The texts that the call gave to the script."""
        raise NotImplementedError

    def stand_in(self, arguments: dict[str, Any], texts: dict[str, str]) -> object:
        """Give the script those texts once more, with nothing compiled."""
        raise NotImplementedError

    def compile(self, entry_point: Callable[..., Any], arguments: dict[str, Any], key: str) -> str:
        """Make the call, and return its PTX. `key` is the same whenever the call is."""
        raise NotImplementedError


def closed_over(function: Any) -> list[object]:
    """The plain values in a function's closure, which tell the kernels of one factory apart."""
    values = []
    for cell in getattr(function, "__closure__", None) or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:  # the variable has no value yet
            continue
    return [value for value in values if isinstance(value, (int, float, str))]
