"""Progress callbacks, through which a long job reports its state without printing."""

from collections.abc import Callable

from ptxstress.model.words import count

_LONG_SECONDS = 60

Progress = Callable[[str, float, float | None], None]
"""Called with the current step's name, the amount done, and the total where it is known."""


class Notice(str):
    """Passed instead of a step's name: a sentence to show once, such as the expected duration."""


def silent(step: str, done: float, total: float | None) -> None:
    """The progress callback that shows nothing."""


def announce(progress: Progress, seconds: float) -> None:
    """Tell the user how long a job should take, if that is a minute or more."""
    if seconds >= _LONG_SECONDS:
        progress(Notice(f"This should take about {count(round(seconds / 60), 'minute')}."), 0, None)
