"""Where a thread was when its process crashed or hung."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    function: str
    library: str
    location: str | None = None
    """``file:line``, where there is debug information."""


Backtrace = tuple[Frame, ...]
"""The innermost frame first."""
