"""One way to start the user's program."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Launch:
    arguments: tuple[str, ...]
    environment: Mapping[str, str]
    """The variables to add to ptxstress's own environment."""
    folder: str
    out: str
    """The folder to which the program writes its PTX."""
    threads: int
    process: tuple[str, int] = ("", 0)
    """Which of the program's processes starts the threads. ``("/bin/app", 1)`` means the second
    process that runs ``/bin/app``."""
    has_other_pools: bool = False
    """Another of its processes has threads at work too."""

    def path_of(self, file: str) -> str:
        return f"{self.out}/{file}"
