"""One way to start the user's program."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Launch:
    arguments: tuple[str, ...]
    environment: Mapping[str, str]
    """What is added to ours."""
    folder: str
    out: str
    """Where it writes its PTX."""
    threads: int
    process: tuple[str, int] = ("", 0)
    """The one of its processes that has the threads: its executable, and how many processes run
    that executable before it."""

    def path_of(self, file: str) -> str:
        return f"{self.out}/{file}"
