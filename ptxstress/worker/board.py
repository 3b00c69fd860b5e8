"""Memory that a trial's workers share with the parent, and that outlives their crashes."""

import mmap
import os
import tempfile

_IDLE = -1


class Board:
    """Hands out job numbers, and shows which job each thread is running.

    The next job number is the offset of the shared file, which the kernel advances atomically,
    so that threads and processes draw from one queue with no lock and no message.
    """

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._cells = memoryview(mmap.mmap(descriptor, 0)).cast("q")

    @classmethod
    def create(cls, slots: int, limit: int) -> "Board":
        with tempfile.TemporaryFile() as file:
            descriptor = os.dup(file.fileno())
        os.ftruncate(descriptor, 8 * (1 + slots))
        board = cls(descriptor)
        board.limit = limit
        board.clear(range(slots))
        return board

    @property
    def limit(self) -> int:
        """Only the jobs with numbers below this are handed out."""
        return self._cells[0]

    @limit.setter
    def limit(self, jobs: int) -> None:
        self._cells[0] = jobs

    def cut(self) -> None:
        """Hand out no more jobs, and end even a batch that is under way."""
        self.limit = -1

    @property
    def is_cut(self) -> bool:
        return self.limit < 0

    @property
    def exhausted(self) -> bool:
        return os.lseek(self.descriptor, 0, os.SEEK_CUR) >= self.limit

    def draw(self, jobs: int = 1) -> range:
        """Claim the next ``jobs`` job numbers; the range is empty when none is left."""
        end = os.lseek(self.descriptor, jobs, os.SEEK_CUR)
        return range(end - jobs, min(end, self.limit))

    def leave_exactly(self, jobs: int, skip: int = 0) -> None:
        """Skip ``skip`` jobs, then hand out exactly ``jobs`` more. No worker may draw meanwhile."""
        drawn = min(os.lseek(self.descriptor, 0, os.SEEK_CUR), self.limit) + skip
        self.limit = os.lseek(self.descriptor, drawn, os.SEEK_SET) + jobs

    def enter(self, slot: int, job: int) -> None:
        self._cells[1 + slot] = job

    def leave(self, slot: int) -> None:
        self._cells[1 + slot] = _IDLE

    def clear(self, slots: range) -> None:
        for slot in slots:
            self.leave(slot)

    def in_flight(self, slots: range) -> list[int]:
        """The jobs that the threads in ``slots`` are running, the oldest first."""
        return sorted(job for job in self._cells[1 + slots.start : 1 + slots.stop] if job != _IDLE)

    def close(self) -> None:
        self._cells.release()
        os.close(self.descriptor)
