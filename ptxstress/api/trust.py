"""Limits someone else's bundle to running a stock compiler, or one that the user names."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import replace
from pathlib import Path

from ptxstress.bundles.bundle import Bundle
from ptxstress.compilers.registry import abilities
from ptxstress.hazards.global_options import FAST_MATHS
from ptxstress.inputs.text import printable
from ptxstress.inputs.veil import HIDDEN
from ptxstress.model.errors import UsageError
from ptxstress.toolchains import specs
from ptxstress.toolchains.resolve import is_stock

_PLACEHOLDERS = {"'{threads}'", "'{out}'", "{threads}", "{out}"}
_STANDARD_PASSES = re.compile(r"default<O[0-3]>")
_NVRTC_READS = re.compile(r"-[IDU].+|--?(use_fast_math|std=c\+\+[0-9]+)")


@contextmanager
def admitted(
    bundle: Bundle, path: str | os.PathLike[str], llvm: str | None, trust: bool
) -> Iterator[tuple[Bundle, str | None]]:
    """Yield the bundle and the compiler to run, or raise a UsageError if that needs ``--trust``.

    If the current folder is inside the bundle, the work moves to a temporary one. Python and the
    compilers look for files in the current folder, and anyone may have added some to a bundle.
    """
    words = (bundle.toolchain.spec, *bundle.options.llvm_options)
    if any(HIDDEN in word for word in words) and (trust or bundle.is_own):
        raise UsageError(
            f"{path} has a {HIDDEN} argument, which only its owner's machine knows. "
            "Write your own in its place, in bundle.json"
        )
    if not (bundle.is_own or trust):
        if risks := [printable(risk) for risk in _risks(bundle, llvm)]:
            opening = f"you did not make {path} as it stands, so nothing ran. --trust would run:"
            raise UsageError("\n".join([opening, *risks]))
        bundle = replace(bundle, folder=None)
    folder = Path(path).expanduser().resolve()
    if trust or not Path.cwd().is_relative_to(folder if folder.is_dir() else folder.parent):
        yield bundle, llvm
        return
    if llvm and not is_stock(llvm) and specs.is_path(specs.native_library(llvm) or llvm):
        llvm = str(Path(llvm).expanduser().absolute())
    with tempfile.TemporaryDirectory(prefix="ptxstress-") as empty, chdir(empty):
        yield bundle, llvm


def _risks(bundle: Bundle, llvm: str | None) -> Iterator[str]:
    toolchain, options = bundle.toolchain, bundle.options
    if abilities(toolchain).is_program:
        if llvm is None or set(toolchain.spec.split()[1:]) - _PLACEHOLDERS:
            yield f"the command {toolchain.spec}, in {bundle.folder}"
    elif llvm is None and not is_stock(toolchain.spec):
        yield f"{toolchain.spec}" + (f", from {toolchain.library}" if toolchain.library else "")
    steps = [step for tier in bundle.stress.deck for step in tier]
    for option in dict.fromkeys(
        (*options.llvm_options, *(o for s in steps for o in s.llvm_options))
    ):
        is_nvrtcs = llvm in (None, "nvrtc") and toolchain.spec == "nvrtc"
        if not (option in FAST_MATHS.values() or (is_nvrtcs and _NVRTC_READS.fullmatch(option))):
            yield f"the compiler with the option {shlex.quote(option)}"
    pipelines = {options.passes, *(m.passes for m in bundle.modules), *(s.passes for s in steps)}
    for passes in sorted(filter(None, pipelines)):
        if not _STANDARD_PASSES.fullmatch(passes):
            yield f"the passes {shlex.quote(passes)}"
    yield from (f"the compiler with real writes to {folder}" for folder in options.real_dirs)
