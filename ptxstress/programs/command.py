"""Runs the user's command once, and gathers the PTX that it wrote."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ptxstress.inputs.text import printable
from ptxstress.model.errors import InputError
from ptxstress.worker.commands import CommandRunner, Ran

_PLACEHOLDER = re.compile(r"\{(threads|out)\}")


@dataclass(frozen=True)
class Command:
    arguments: Sequence[str]
    """With ``{threads}`` and ``{out}`` still in them."""
    folder: str
    launcher: CommandRunner

    def run(self, threads: int, timeout: float) -> tuple[Ran, dict[str, bytes]]:
        """How it ended, and each ``.ptx`` file by its path under a new, empty ``{out}``."""
        with tempfile.TemporaryDirectory(prefix="ptxstress-", ignore_cleanup_errors=True) as out:
            values = {"threads": str(threads), "out": out}
            ran = self.launcher.run(
                [_PLACEHOLDER.sub(lambda found: values[found[1]], each) for each in self.arguments],
                timeout=timeout,
                environment={f"PTXSTRESS_{name.upper()}": value for name, value in values.items()},
                folder=self.folder,
            )
            return ran, dict(
                _read(path, out) for path in sorted(Path(out).rglob("*")) if _is_ptx(path)
            )


def _is_ptx(path: Path) -> bool:
    return path.suffix.lower() == ".ptx" and path.is_file()


def _read(path: Path, out: str) -> tuple[str, bytes]:
    name = printable(str(path.relative_to(out)))
    try:
        # A program that writes a C string often writes its terminator too.
        return name, path.read_bytes().removesuffix(b"\0")
    except OSError as error:
        raise InputError(f"the program's {name} cannot be read: {error.strerror}") from None
