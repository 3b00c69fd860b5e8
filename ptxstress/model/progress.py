"""How long jobs say where they are, without printing."""

from collections.abc import Callable

Progress = Callable[[str, float, float | None], None]
"""Called with the current step's name, the amount done, and the total where it is known."""


def silent(step: str, done: float, total: float | None) -> None:
    """The progress callback that shows nothing."""
