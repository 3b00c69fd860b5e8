"""Runs the user's command once, and gathers the PTX that it wrote."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ptxstress.files import known_caches
from ptxstress.files.view import Footprint, View, scratch
from ptxstress.inputs.text import printable
from ptxstress.model.errors import InputError
from ptxstress.model.launch import Launch
from ptxstress.model.settings import CompileOptions
from ptxstress.worker.commands import CommandRunner, Ran

_PLACEHOLDER = re.compile(r"\{(threads|out)\}")


class Command:
    """The user's command. ``{out}`` is the same path in every run, since PTX may contain it."""

    def __init__(self, arguments: Sequence[str], folder: str, launcher: CommandRunner) -> None:
        """The arguments still have ``{threads}`` and ``{out}`` in them."""
        self._arguments, self.folder, self._launcher = arguments, folder, launcher
        self._out = tempfile.mkdtemp(prefix="out-", dir=scratch())
        self.environment = known_caches.environment()
        """The variables that every run gets in addition to ptxstress's own environment."""

    def launch(self, threads: int) -> Launch:
        values = {"threads": str(threads), "out": self._out}
        arguments = (_PLACEHOLDER.sub(lambda found: values[found[1]], a) for a in self._arguments)
        variables = {f"PTXSTRESS_{name.upper()}": value for name, value in values.items()}
        variables |= self.environment
        return Launch(tuple(arguments), variables, self.folder, self._out, threads)

    def run(
        self, threads: int, timeout: float, options: CompileOptions
    ) -> tuple[Ran, dict[str, bytes], Footprint]:
        """Run once. Return how it ended, its PTX by path under ``{out}``, and the files it used."""
        launch, view = self.launch(threads), View.create(options)
        try:
            ran = self._launcher.run(
                launch.arguments,
                timeout=timeout,
                environment=launch.environment,
                folder=self.folder,
                view=view,
            )
            footprint = view.footprint() if view else Footprint()
            footprint.written -= {path for path in footprint.written if path.startswith(self._out)}
            return ran, dict(self._files(view)), footprint
        finally:
            if view:
                view.close()
            shutil.rmtree(self._out, ignore_errors=True)
            Path(self._out).mkdir(exist_ok=True)

    def _files(self, view: View | None) -> list[tuple[str, bytes]]:
        out, found = view.changed(self._out) if view else Path(self._out), []
        for name in sorted(path.relative_to(out) for path in out.rglob("*.[pP][tT][xX]")):
            path = view.real_path(f"{self._out}/{name}") if view else out / name
            try:
                if path.is_file():
                    # A program that writes a C string often writes its terminator too.
                    found.append((printable(str(name)), path.read_bytes().removesuffix(b"\0")))
            except OSError as error:
                raise InputError(f"the program's {name} cannot be read: {error.strerror}") from None
        return found
