"""The parent's handle on a view, whose changes are kept in a temporary folder."""

import atexit
import itertools
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

from ptxstress.files import calls, checkpoints, known_caches
from ptxstress.files.overlay import LOG, Overlay
from ptxstress.model.errors import PtxstressError
from ptxstress.model.settings import CompileOptions

_JANITOR = 'read _; chmod -R u+rwx "$0"; rm -rf "$0" || { sleep 1; rm -rf "$0"; }'
"""A script that deletes a folder once its stdin closes, which happens however this process ends."""


@dataclass
class Footprint:
    """The files that some compiles have used."""

    read: set[str] = field(default_factory=set)
    """Only the files that the user already had."""
    written: set[str] = field(default_factory=set)

    def add(self, other: "Footprint") -> None:
        self.read |= other.read
        self.written |= other.written


@dataclass(frozen=True)
class View:
    """A private view of the files. Several workers may share one, as processes share a disk."""

    root: str
    real: tuple[str, ...] = ()
    """The folders that are outside the view, so that writes to them reach the user's files."""
    number: int = field(default_factory=itertools.count().__next__)

    @classmethod
    def create(cls, options: CompileOptions) -> Self | None:
        """Make a view with the caches hidden. Returns None if the system does not allow views."""
        if calls.obstacle():
            return None
        try:
            view = cls(tempfile.mkdtemp(prefix="", dir=scratch()), _resolved(options.real_dirs))
            view.overlay().begin(_resolved([*known_caches.folders(), *options.cache_dirs]))
        except OSError as error:
            raise PtxstressError(f"cannot make a private view of the files: {error}") from None
        return view

    def overlay(self) -> Overlay:
        return Overlay(self.root, self.real)

    def changed(self, path: str) -> Path:
        """The place in the upper tree of a file that was written in the view."""
        return Path(self.overlay().upper + path)

    def real_path(self, path: str) -> Path:
        """The file that a path in the view leads to."""
        overlay = self.overlay()
        return Path(overlay.using(overlay.find(path)))

    def save(self) -> checkpoints.Checkpoint:
        return checkpoints.save(self.overlay())

    def restore(self, checkpoint: checkpoints.Checkpoint) -> None:
        checkpoints.restore(self.overlay(), checkpoint)

    def footprint(self) -> Footprint:
        entries = os.fsdecode(Path(self.root, LOG).read_bytes()).split("\0")
        return Footprint(*({each[1:] for each in entries if each[:1] == how} for how in "rw"))

    def close(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)


def _resolved(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(str(Path(path).resolve()) for path in paths)


def scratch() -> str:
    """A temporary folder that is deleted when this process ends, even if it is killed."""
    return _scratch_of(os.getpid())


@cache
def _scratch_of(process: int) -> str:
    folder = str(Path(tempfile.mkdtemp(prefix="ptxstress-")).resolve())
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", _JANITOR, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        cwd="/",
        start_new_session=True,
    )

    @atexit.register
    def dismiss() -> None:
        if os.getpid() == process:
            janitor.communicate(b"\n")

    return folder
