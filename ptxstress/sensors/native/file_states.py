"""Keeps the files of a view in step with a stack of snapshots of a process."""

from ptxstress.files.checkpoints import Checkpoint
from ptxstress.files.view import View


class FileStates:
    def __init__(self, view: View | None) -> None:
        self._view = view
        self._stack: list[Checkpoint] = []
        self._present: Checkpoint | None = None
        """The checkpoint that the files match, or None if the process has run since."""

    def note_a_change(self) -> None:
        self._present = None

    def push(self) -> None:
        """Save the files before a snapshot is made."""
        if self._view:
            self._stack.append(self._present or self._view.save())
            self._present = None

    def pop(self) -> None:
        """Restore the files after the snapshot has ended."""
        if self._view:
            self._present = self._stack.pop()
            self._view.restore(self._present)
