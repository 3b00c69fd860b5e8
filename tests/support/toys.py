"""Small native compilers that export ``faulty`` and ``fixed``. Each source states its fault."""

import subprocess
from pathlib import Path

SOURCES = Path(__file__).parents[1] / "samples" / "toys"
NAMES = sorted(folder.name for folder in SOURCES.iterdir() if folder.is_dir())
JOBS = ("a 1 plain", "b 2 plain")
"""Two jobs, as ``toy.h`` reads them."""


def build(name, folder, libraries=()):
    """Build the toy in ``folder``, and return its library and the folder of its jobs."""
    for source in (SOURCES / name).glob("*.c*"):
        compiler = ["g++", "-std=c++17"] if source.suffix == ".cpp" else ["gcc"]
        flags = ["-O1", "-g", "-shared", "-fPIC", "-pthread"]
        output = folder / f"{source.stem}.so"
        subprocess.run([*compiler, *flags, source, "-o", output, "-ldl", *libraries], check=True)
    return folder / "case.so", SOURCES / name / "jobs"
