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


def announce(progress: Progress, seconds: float, more: float) -> None:
    """Tell the user how long a job should take, if that is a minute or more. It may need up to
    ``more`` further seconds, for reasons that only show later."""
    if seconds >= _LONG_SECONDS:
        least, most = round(seconds / 60), count(round((seconds + more) / 60), "minute")
        span = f"between {least} and {most}" if more >= _LONG_SECONDS else f"about {most}"
        progress(Notice(f"This should take {span}."), 0, None)
