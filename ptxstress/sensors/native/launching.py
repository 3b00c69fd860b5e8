"""The task of a worker that starts a program, with the agent preloaded into all its processes."""

import ctypes
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ptxstress.files.keeper import Keeper
from ptxstress.files.view import View
from ptxstress.model.errors import ToolchainError
from ptxstress.model.launch import Launch
from ptxstress.sensors.files.watcher import Watcher
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.link import Link
from ptxstress.worker.protocol import Channel

_ADDR_NO_RANDOMIZE = 0x40000
_PYTHON = """
import importlib.util, sys
if sys.version_info < (3, 11):
    raise RuntimeError("its Python is older than 3.11")
if "ptxstress" not in sys.modules:
    spec = importlib.util.spec_from_file_location("ptxstress", {package!a})
    sys.modules["ptxstress"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["ptxstress"])
from ptxstress.sensors.native.guest import before_a_thread
before_a_thread({unwatched!a})
"""


@dataclass(frozen=True)
class Start:
    launch: Launch
    report: int
    library: str

    @classmethod
    def prepare(cls, launch: Launch, link: Link, view: View, unwatched: Sequence[str]) -> "Start":
        """Write the agent's first orders, and return the task that starts the program.

        The agent reopens the worker's pipes through /proc, since a wrapper script may close them.
        """
        orders, package = link.report.head.orders, Path(__file__).parents[2] / "__init__.py"
        orders.program, orders.to_pass_over = os.fsencode(launch.process[0]), launch.process[1]
        for path, descriptor in zip(orders.bell_paths, link.bell, strict=True):
            path.value = b"/proc/%d/fd/%d" % (link.worker.pid, descriptor)
        for entry, name in zip(orders.unwatched, unwatched, strict=False):
            entry.value = os.fsencode(name)
        source = _PYTHON.format(package=str(package), unwatched=list(unwatched))
        orders.python_source = f"exec({source!a}, {{}})".encode()
        library = Path(view.root, "agent.so")  # LD_PRELOAD takes no path with a space
        library.symlink_to(wire.LIBRARY)
        return cls(launch, link.report.descriptor, str(library))

    def keeper(self, view: View) -> Keeper:
        return Watcher(view, self.report)

    def perform(self, channel: Channel) -> None:
        ctypes.CDLL(None).personality(_ADDR_NO_RANDOMIZE)  # so that all lanes have one layout
        launch = self.launch
        environment = {**os.environ, **launch.environment}
        environment |= {
            "LD_PRELOAD": f"{self.library} {environment.get('LD_PRELOAD', '')}".strip(),
            # Padded to a fixed length, since the environment's size moves the main stack.
            "PTXSTRESS_REPORT": f"/proc/{os.getpid()}/fd/{self.report}".rjust(32, "/"),
        }
        try:
            subprocess.run(launch.arguments, env=environment, cwd=launch.folder)
        except OSError as error:
            raise ToolchainError(f"{launch.arguments[0]}: cannot be run: {error}") from None
