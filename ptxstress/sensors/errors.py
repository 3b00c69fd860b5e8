"""Why a sensor cannot go on."""

from typing import ClassVar

from ptxstress.model.errors import Gap, PtxstressError


class Untraceable(PtxstressError):
    """Something in the compiler keeps it from being traced. The message says what."""

    gap: ClassVar[Gap] = "compiler"


class MachineUnfit(Untraceable):
    """This machine denies or lacks what tracing needs, or it killed a traced process."""

    gap = "machine"


class TooBusy(Untraceable):
    def __init__(self, library: str | None) -> None:
        super().__init__("it touches shared memory too often to be recorded")
        self.library = library
        """The file name of the library that made most of the accesses, if there is one."""


class OutOfTime(Untraceable):
    gap = "time"

    def __init__(self, message: str = "the time ran out") -> None:
        super().__init__(message)


class TracerBug(Untraceable):
    gap = "bug"

    @classmethod
    def of(cls, error: Exception) -> "TracerBug":
        return cls(f"a bug in ptxstress: {type(error).__name__}: {error}")


class UnguardedQueue(Untraceable):
    """A program's threads race to take their jobs. No schedule can test that, because the threads
    are held at that very code."""
