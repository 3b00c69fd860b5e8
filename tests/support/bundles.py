"""Bundles made to order, and compile functions that look at more of a module than its name."""

import itertools
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from ptxstress.bundles.bundle import Bundle
from ptxstress.bundles.store import BundleStore
from ptxstress.compilers.registry import abilities
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.trial import Step, Trial
from ptxstress.toolchains.resolve import resolve
from ptxstress.trials.classifier import Observation
from tests.support import compilers
from tests.support.cli import SAMPLES

V1 = SAMPLES / "bundle-v1"
"""The prototype race on LLVM 9, with a schedule and a trial. Never regenerate it."""
STATIC = ("symbols", "calls")

_OUTCOMES = {"drift": "renumbered", "unknown-prototype": "invalid"}


def empty(name):
    return Module(f"{name}.ll", f"define void @{name}() {{\n  ret void\n}}\n".encode())


def file(path):
    return Module(Path(path).name, Path(path).read_bytes())


def indirect_calls(count):
    calls = "".join(f"  call void %f(i32 {n})\n" for n in range(count))
    return Module(
        "calls.ll", f"define void @calls(void (i32)* %f) {{\n{calls}ret void\n}}".encode()
    )


def threads(*modules, count=400, **fields):
    return Trial((tuple(map(Step, modules)),), count, **{"seed": 1, "threads": 8, **fields})


def loaded(spec):
    """The toolchain, with what a run would have recorded of the libraries that it loads."""
    toolchain = resolve(spec)
    return replace(toolchain, loads=()) if abilities(toolchain).is_python else toolchain


def make(toolchain, modules, trial, fault="different", rate=(50, 100), **changes):
    """A bundle for a spec or a compile function. A module may be given by its name."""
    bundle = Bundle(
        kind=fault,
        summary=f"{fault} in some compiles",
        toolchain=loaded(compilers.spec(toolchain) if callable(toolchain) else str(toolchain)),
        options=CompileOptions(),
        validators=STATIC,
        timeout=None,
        modules=tuple(empty(each) if isinstance(each, str) else each for each in modules),
        baseline="",
        observation=Observation(0, _OUTCOMES.get(fault, fault), fault),
        trial=trial,
        failures=rate[0],
        compiles=rate[1],
        schedule=None,
    )
    return replace(bundle, **changes)


def save(bundle, folder):
    return Path(BundleStore(str(folder / "out")).save("bundle", bundle))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def reproduce(folder, *arguments):
    """Build the bundle's reproducer if it is C, and run it with no ptxstress to import."""
    command = [sys.executable, "-S", "reproduce.py"]
    if (folder / "reproduce.c").exists():
        command = ["./reproduce"]
        if not (folder / "reproduce").exists():
            build = "cc -Wall -Wextra -Werror -pthread reproduce.c -o reproduce -ldl"
            subprocess.run(build.split(), cwd=folder, check=True)
    command += map(str, arguments)
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")


def spec(function):
    return f"{__name__}:{function.__name__}"


def leaks_into_divisions(ir):
    """After the poison, a module comes out otherwise if it divides."""
    if b"@poison" in ir:
        return compilers.leaky(ir)
    return compilers.leaky(b"@victim" if b"fdiv" in ir else b"@other")


def races_on_divisions(ir):
    return compilers.leaky_and_racy(b"@racer" if b"fdiv" in ir else b"@other")


_later = itertools.chain([0], itertools.repeat(1))


def races_on_divisions_or_leaks(ir):
    return races_on_divisions(ir) if b"fdiv" in ir else compilers._ptx("other", next(_later))
