"""The ``ptxas`` validator: the assembler of a CUDA toolkit, run as a program."""

import re
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.toolchains import nvidia
from ptxstress.validators import jit
from ptxstress.validators.jit_log import JitLog, NotChecked

_RELEASE = re.compile(r"release (\d+)\.(\d+)")


class Ptxas:
    """One copy of the program."""

    def __init__(self, path: Path) -> None:
        self._path = path
        match = _RELEASE.search(_run([path, "--version"]).text)
        if match is None:
            raise OSError(f"{path} does not tell its release")
        self.release = int(match[1]), int(match[2])
        self.title = "ptxas {}.{}".format(*self.release)

    def assemble(self, text: str, architecture: str, *, optimise: bool) -> JitLog:
        with tempfile.TemporaryDirectory(prefix="ptxstress-") as folder:
            Path(folder, "input.ptx").write_bytes(jit.encode(text))
            command = [*self._command(architecture, optimise), "input.ptx"]
            log = _run(command, folder)
            if log.lacks_a_definition:  # ptxas stopped before checking resource limits
                rest = _run([*command, "--extensible-whole-program"], folder)
                return JitLog(False, log.text + rest.text, rest.crashed)
            return log

    def link(self, texts: Sequence[str], architecture: str, *, optimise: bool) -> JitLog:
        """Assemble the texts, which the log calls ``unit0`` and so on, and link them."""
        nvlink = self._path.with_name("nvlink")
        if not nvlink.is_file():
            raise NotChecked(f"{self.title} has no nvlink beside it")
        objects = [f"unit{number}.cubin" for number in range(len(texts))]
        with tempfile.TemporaryDirectory(prefix="ptxstress-") as folder:
            for text, name in zip(texts, objects, strict=True):
                Path(folder, "input.ptx").write_bytes(jit.encode(text))
                command = [*self._command(architecture, optimise), "-c", "-o", name, "input.ptx"]
                if not (log := _run(command, folder)).accepted:
                    return log
            return _run([nvlink, f"-arch={architecture}", "-o", "all.cubin", *objects], folder)

    def _command(self, architecture: str, optimise: bool) -> list[str | Path]:
        return [self._path, f"-arch={architecture}", *([] if optimise else ["-O0"])]


def check(text: str) -> list[Diagnostic]:
    """The assembler's errors and warnings, or one note if it is missing or too old for ``text``."""
    return jit.check("ptxas", installed(), text)


@cache
def installed() -> jit.Installed[Ptxas]:
    """The usable copies of ptxas. The user's own toolkit comes first, whatever its release."""
    return jit.installed("ptxas", nvidia.programs("ptxas"), Ptxas)


def _run(command: Sequence[str | Path], folder: str | None = None) -> JitLog:
    ran = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    text = (ran.stdout + ran.stderr).decode(errors="replace")
    crashed = -ran.returncode in (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE)
    return JitLog(ran.returncode == 0, text or f"exit status {ran.returncode}\n", crashed)
