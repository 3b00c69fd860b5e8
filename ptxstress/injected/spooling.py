"""Hands what the hook sees to `capture`, as files in a folder. `capture/spool.py` reads them."""

from __future__ import annotations

import os
import sys
import time


class Spooler:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def mark(self, stage: str) -> None:
        """Record that the hook has reached `stage`, which helps to explain an empty capture."""
        self._write(stage, "")

    def put_ir(self, modules: list[str], ending: str, flags: list[str]) -> None:
        """Spool the modules of one compile, to be saved in a file whose name has this `ending`."""
        self.put("ir", [ending, modules, flags])

    def put(self, sort: str, content: object) -> None:
        import json

        self._write(f"{time.time_ns()}-{os.urandom(8).hex()}.{sort}", json.dumps(content))

    def complain(self, error: Exception) -> None:
        """Print the error, as raising would break the program. Silent once capture has ended."""
        if os.path.isdir(self._folder):
            print(f"ptxstress: a kernel could not be captured: {error!r}", file=sys.stderr)

    def _write(self, name: str, text: str) -> None:
        partial = os.path.join(self._folder, os.urandom(8).hex() + ".partial")
        try:
            with open(partial, "w", encoding="ascii") as file:
                file.write(text)
            os.replace(partial, os.path.join(self._folder, name))
        except OSError as error:
            self.complain(error)
