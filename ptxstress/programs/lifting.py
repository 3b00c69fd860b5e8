"""Makes a program run with some of its locks lifted, that is, switched off."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ptxstress import injected
from ptxstress.compilers import builds, lifting
from ptxstress.files.view import scratch
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions
from ptxstress.programs.command import Command
from ptxstress.trials.preflight import lifted_variables

_PROOF = "lifted-locks.ptx"
"""The file that lists the lifted locks. It ends in ``.ptx`` so that ``Command.run`` collects it."""


def lift(command: Command, options: CompileOptions, patience: float) -> None:
    """Set up ``command`` so that its later runs skip the locks in ``options.lift``.

    Native locks are looked for in the process that has the threads, and in its libraries. The other
    names are taken to be Python locks. Raises ToolchainError if a test run does not lift every one.
    """
    names = list(lifting.parts(options.lift))
    executables = [path for path, _ in command.run(2, patience, options)[0].threaded[:1]]
    native = [v for path in executables for v in lifted_variables(builds.of_program(path), names)]
    if native:
        link = Path(tempfile.mkdtemp(dir=scratch()), "lift.so")  # LD_PRELOAD splits at spaces
        link.symlink_to(lifting.library())
        rows = (f"{each.offset}\t{each.size}\t{each.library}\t{each.name}" for each in native)
        command.environment |= _first_on("LD_PRELOAD", link) | {"PTXSTRESS_LIFT": _lines(rows)}
    if in_python := [name for name in names if name not in {each.name for each in native}]:
        command.environment |= _first_on("PYTHONPATH", Path(injected.__file__).with_name("hook"))
        command.environment["PTXSTRESS_LIFT_IN_PYTHON"] = _lines(in_python)
    command.environment["PTXSTRESS_LIFT_PROOF"] = command.launch(2).path_of(_PROOF)
    lifted = command.run(2, patience, options)[1].get(_PROOF, b"").decode().splitlines()
    del command.environment["PTXSTRESS_LIFT_PROOF"]
    for name in names:
        if name not in lifted:
            raise ToolchainError(
                f"--lift {name}: the program has no such lock that can be lifted when it starts "
                "its threads. A run without --lift lists the names"
            )


def _first_on(variable: str, path: Path) -> dict[str, str]:
    return {variable: os.pathsep.join(filter(None, (str(path), os.environ.get(variable))))}


def _lines(rows: Iterable[str]) -> str:
    return "".join(f"{row}\n" for row in rows)
