"""Runs the real command line in a process of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
CORPUS = ROOT / "corpus"
SAMPLES = ROOT / "tests" / "samples"
COMMAND = (sys.executable, "-m", "ptxstress")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def text(self):
        """All that was printed, with line wrapping undone."""
        return " ".join((self.out + self.err).split())

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def result(self):
        [result] = self.json["results"]
        return result


def ptxstress(*arguments, cwd, env=None, prefix=()):
    """Run to the end in `cwd`, where the bundles go. A traceback always fails the test."""
    done = subprocess.run(
        [*prefix, *COMMAND, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "COLUMNS": "100", **(env or {})},
        capture_output=True,
        text=True,
        timeout=3000,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Ran(done.returncode, done.stdout, done.stderr)
