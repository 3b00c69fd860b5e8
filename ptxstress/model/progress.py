"""How long jobs say where they are, without printing."""

from collections.abc import Callable

from ptxstress.model.words import count

_LONG_SECONDS = 60

Progress = Callable[[str, float, float | None], None]
"""Called with the current step's name, the amount done, and the total where it is known."""


class Notice(str):
    """In place of a step: a sentence to be shown once, such as how long the job should take."""


def silent(step: str, done: float, total: float | None) -> None:
    """The progress callback that shows nothing."""


def announce(progress: Progress, seconds: float) -> None:
    """Say how long a job should take, if that is long."""
    if seconds >= _LONG_SECONDS:
        progress(Notice(f"This should take about {count(round(seconds / 60), 'minute')}."), 0, None)
