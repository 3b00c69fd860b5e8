"""One toolchain under one set of settings, as plain data that can travel to another machine."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from ptxstress.model.module import Module, ModuleStatus
from ptxstress.model.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    spec: str
    settings: Settings
    """Its ``seed`` is always set."""
    modules: tuple[Module, ...]
    """The user's modules, then the probes."""
    unreadable: tuple[ModuleStatus, ...]
    """The files that were excluded before any compiler saw them."""
    is_only_for_threads: bool = False
    """The job only finds out what a lifted lock guards. Such a lock has no effect between
    processes, so the search tries no schedules between processes."""


class Interrupted(KeyboardInterrupt, Generic[T]):
    """Ctrl-C ended the job. ``partial`` holds what had been measured."""

    def __init__(self, partial: T) -> None:
        super().__init__()
        self.partial = partial
