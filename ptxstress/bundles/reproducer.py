"""Writes a bundle's README, and a program that repeats its trial without ptxstress.

Users' text reaches a program only through the filters that make a literal of it.
"""

import math
import os
import re
import shlex
import textwrap
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ptxstress.bundles.bundle import Bundle
from ptxstress.compilers.function import import_root
from ptxstress.compilers.llvm import DEFAULT_TRIPLE, inline_threshold
from ptxstress.compilers.nvvm import LAYOUT
from ptxstress.inputs.text import printable
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Trial
from ptxstress.model.words import count

if TYPE_CHECKING:
    from jinja2 import Environment

_SECONDS = 30
_PATIENCE = 10
_IR_BYTES_PER_SECOND = 20_000
_FEWEST_STEPS = 2000
_PARTS = {"libllvm": ("llvm.c",), "llvmlite": ("llvmlite.py",)}
_SHARING = {"context": "one LLVM context", "target-machine": "one target machine"}


def write(bundle: Bundle, module_files: list[str], other_files: list[str]) -> dict[str, str]:
    """The README and the reproducer, by file name. The bundle's options must be exact."""
    program = _program(bundle.toolchain)
    values = _values(bundle) | {"modules": module_files, "files": other_files, "program": program}
    return {
        name: _templates().get_template(f"{name}.jinja").render(values)
        for name in ("README.txt", program)
    }


def preload(toolchain: Toolchain) -> None:
    """Compile ahead of time the templates that most of the toolchain's bundles need."""
    for name in ("README.txt", _program(toolchain), *_PARTS.get(toolchain.kind or "", ())):
        _templates().get_template(f"{name}.jinja")


def _program(toolchain: Toolchain) -> str:
    return "reproduce.c" if toolchain.kind in ("libllvm", "nvvm") else "reproduce.py"


def _values(bundle: Bundle) -> dict[str, Any]:
    trial, options, toolchain = bundle.stress, bundle.options, bundle.toolchain
    steps = trial.round(0)
    pipelines = [options.passes] if options.passes else [s.passes for s in steps if s.passes]
    level = re.fullmatch(r"default<O([0-3])>", pipelines[0].strip()) if pipelines else None
    largest = max(len(module.data) for module in bundle.modules)
    patience = (bundle.timeout or _PATIENCE) + trial.threads * largest / _IR_BYTES_PER_SECOND
    return {
        "bundle": bundle,
        "toolchain": toolchain,
        "options": options,
        "trial": trial,
        "pattern": _pattern(trial),
        "steps": steps,
        "plain": all(s.action == "compile" and not (s.passes or s.llvm_options) for s in steps),
        "stalls": [step.stall for step in steps] if trial.cold else [],
        "sets_options": bool(options.llvm_options) or any(step.llvm_options for step in steps),
        "optimises": bool(pipelines),
        "level": int(level[1]) if level else None,
        "inline_threshold": inline_threshold(int(level[1]) if level else 0),
        "steps_per_process": trial.batch or max(_FEWEST_STEPS, bundle.compiles),
        "essential": max(bundle.essential) + 1,
        "exact": not bundle.observation.failed,
        "seconds": _SECONDS,
        "patience": math.ceil(patience),
        "triple": DEFAULT_TRIPLE,
        "layout": LAYOUT.decode(),
        "nvvm_flags": _nvvm_flags(options),
        "root": _folder(bundle),
    }


def _pattern(trial: Trial) -> str:
    """What the trial does, as a sentence."""
    who = count(trial.threads, "thread")
    if trial.cold:
        who += ", which initialise the target together"
    elif trial.share != "nothing":
        who += f" with {_SHARING[trial.share]}"
    if trial.lock != "none":
        who += ", under a global lock"
    where = f", {count(trial.batch, 'step')} in each fresh process" if trial.batch else ""
    return f"It compiles on {who}{where}."


def _nvvm_flags(options: CompileOptions) -> list[str]:
    architecture = (options.cpu or "").replace("sm_", "compute_")
    level = [] if options.opt is None else [f"-opt={options.opt}"]
    return [f"-arch={architecture}", *options.llvm_options, *level]


def _folder(bundle: Bundle) -> str:
    """The folder from which llvmlite, or the module of the user's function, was imported."""
    toolchain = bundle.toolchain
    # llvmlite's library lies where a module of this name would.
    name = "llvmlite.binding.library" if toolchain.kind == "llvmlite" else toolchain.spec
    return import_root(toolchain.library, name.partition(":")[0]) or "."


def _c_literal(text: str | None) -> str:
    if text is None:
        return "NULL"
    letters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in os.fsencode(text)
    )
    return f'"{"".join(letters)}"'


def _list(items: list[object]) -> str:
    """The indented lines of a list, which break only between items."""
    text = " ".join(f"{item},".replace(" ", "\0") for item in items)
    lines = textwrap.wrap(text, 96, break_long_words=False, break_on_hyphens=False)
    return textwrap.indent("\n".join(lines), "    ").replace("\0", " ")


@cache
def _templates() -> "Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        c=_c_literal,
        python=ascii,
        plain=printable,
        shell=lambda word: shlex.quote(printable(word)),
        rows=_list,
    )
    return environment
