"""Fresh installs of the package, on Pythons from conda-forge."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.cli import ROOT, Ran

# In a process of its own, since py-rattler leaves threads behind.
_INSTALL_PYTHON = """
import asyncio, os, sys, rattler

async def install(prefix, *specs):
    found = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=found)
    await rattler.install(records, prefix, show_progress=False)

asyncio.run(install(*sys.argv[1:]))
os._exit(0)
"""


def call(*command, cwd, **env):
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def succeed(*command, cwd):
    code, printed = call(*command, cwd=cwd, PYTHONPATH="")
    assert code == 0, printed


def build_wheel(folder):
    succeed(sys.executable, "-m", "build", "--installer=uv", "--outdir", folder, ROOT, cwd=folder)
    [wheel] = folder.glob("*.whl")
    return wheel


def conda_python(folder, *specs):
    succeed(sys.executable, "-c", _INSTALL_PYTHON, folder / "conda", *specs, cwd=folder)
    return folder / "conda" / "bin" / "python"


@dataclass
class Install:
    """A virtual environment in `folder`, which sees nothing of the sources."""

    folder: Path

    @classmethod
    def on(cls, python, folder):
        succeed(sys.executable, "-m", "uv", "venv", "--python", python, "env", cwd=folder)
        return cls(folder)

    def pip(self, verb, *arguments):
        place = ("--python", self.folder / "env")
        more = ("--only-binary", ":all:", "--compile-bytecode") if verb == "install" else ()
        succeed(sys.executable, "-m", "uv", "pip", verb, *place, *more, *arguments, cwd=self.folder)

    def run(self, program, *arguments, **env):
        done = subprocess.run(
            [self.folder / "env" / "bin" / program, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": "", "PYTEST_ADDOPTS": ""} | env,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Ran(done.returncode, done.stdout, done.stderr)

    def versions(self):
        listed = self.run("python", "-m", "pip", "list", "--format=json").out
        return {
            each["name"].lower().replace("_", "-"): each["version"] for each in json.loads(listed)
        }
