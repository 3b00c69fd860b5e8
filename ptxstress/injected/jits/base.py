"""What `capture` and a run of a whole pipeline need to know of a JIT."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..imports import Watcher
    from ..spooling import Spooler


class Jit:
    """The base class. In every method, `arguments` are those of one entry-point call, by name."""

    name: str
    entry_points: tuple[str, ...]
    """The public functions by which a script compiles explicitly, with their modules."""
    name_patterns: tuple[str, ...] = ()
    """Patterns for `--ignore-names`: the parts of symbols that hold a process-wide counter."""

    def prepare(self, imports: Watcher) -> None:
        """Set up whatever the JIT needs in order to compile with no GPU."""

    def watch_back_end(self, imports: Watcher, spool: Spooler) -> None:
        """Install hooks that spool the IR which the JIT hands to its back end."""

    def describe(self, arguments: dict[str, Any]) -> tuple[str, object, object] | None:
        """Return (kernel's name, kernel, other details of the call), or None if it makes no PTX.

        This must not compile anything, or otherwise warm the JIT up.
        """
        raise NotImplementedError

    def summarise(self, arguments: dict[str, Any], result: Any) -> dict[str, str]:
        """The texts in the call's result, such as its PTX, for `stand_in` to use later."""
        raise NotImplementedError

    def stand_in(self, arguments: dict[str, Any], texts: dict[str, str]) -> object:
        """Imitate the call's result from the texts that `summarise` gave, without compiling."""
        raise NotImplementedError

    def compile(self, entry_point: Callable[..., Any], arguments: dict[str, Any], key: str) -> str:
        """Make the call, and return its PTX. `key` identifies the call in every run."""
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
