"""Identifies a toolchain's build, by its own file and the native libraries that come with it."""

import os
import re
import shutil
import subprocess
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from ptxstress.compilers.registry import abilities
from ptxstress.model.errors import ToolchainError
from ptxstress.model.toolchain import LoadedLibrary, Toolchain
from ptxstress.toolchains import digests, shared_library, specs

Sameness = Literal["same", "different", "unknown"]

_RUNTIME = re.compile(
    r"(ld-linux.*|ld-musl.*|ld"
    r"|lib(c|m|mvec|dl|rt|util|pthread|resolv|nss_\w+|gcc_s|atomic|stdc\+\+|c\+\+|c\+\+abi|unwind"
    r"|python3.*|z|zstd|bz2|lzma|ssl|crypto|ffi|expat|sqlite3|uuid|readline|tinfow?|ncursesw?"
    r"|edit|bsd|md|xml2|iconv|icu\w+))(-[0-9.]+\.so|\.so\.[0-9]+)(\.[0-9]+)*"
)
"""Libraries that are not part of a build, since they differ from one machine to the next: the C and
C++ runtimes, and the system libraries that Python's standard library and every LLVM use. Their
files always carry a version, so a project's own ``libutil.so`` is not among them.
"""
_CXX_RUNTIME = re.compile(r"lib(std)?c\+\+\.so.*")


def with_libraries(toolchain: Toolchain, files: Iterable[Path]) -> Toolchain:
    """``toolchain`` with ``loads`` set to those of ``files`` that are part of its build."""
    pythons = Path(sysconfig.get_path("stdlib")).resolve() / "lib-dynload"
    own = toolchain.library and Path(toolchain.library).resolve()
    loads = []
    for path in sorted(files):
        if path != own and path.parent != pythons and not _RUNTIME.fullmatch(path.name):
            with suppress(ToolchainError):  # code that was generated, loaded and deleted
                loads.append(LoadedLibrary(str(path), digests.sha256(path)))
    return replace(toolchain, loads=tuple(loads))


def of_program(program: str) -> Toolchain:
    """The toolchain of a command's first word, with the libraries that it needs to start."""
    found = shutil.which(program)
    if found is None:
        raise ToolchainError(f"{program} is not a program that can be run.")
    path = Path(found).resolve()
    toolchain = Toolchain(program, "program", str(path), digests.sha256(path))
    needed = _needed(path)
    return toolchain if needed is None else with_libraries(toolchain, needed)


def with_cxx_runtime(toolchain: Toolchain) -> Toolchain:
    """``toolchain`` with ``cxx_runtime`` set, if one of its libraries defines ``malloc``."""
    if toolchain.library is None or abilities(toolchain).is_python:
        return toolchain
    library = Path(toolchain.library)
    needed = sorted(_needed(library) or ())
    runtime = next((path for path in needed if _CXX_RUNTIME.fullmatch(path.name)), None)
    others = [path for path in needed if not _RUNTIME.fullmatch(path.name)]
    if abilities(toolchain).is_users_code:
        others.append(library)
    if runtime and any(shared_library.exports(path, "malloc") for path in others):
        return replace(toolchain, cxx_runtime=str(runtime))
    return toolchain


def _needed(path: Path) -> set[Path] | None:
    """The libraries that the loader brings in with a file. None for a script, or without ldd."""
    try:
        with path.open("rb") as file:
            if file.read(4) != b"\x7fELF":
                return None
        listing = subprocess.run(["ldd", path], capture_output=True).stdout
    except OSError:
        return None
    names = re.findall(rb"(?m)^\s*(?:.* => )?(/.*) \(0x", listing)
    return {Path(os.fsdecode(name)).resolve() for name in names}


def check_unchanged(toolchain: Toolchain) -> None:
    """Raise ToolchainError if the compiler's file has been replaced since it was identified.

    Each new worker loads it again, so the compiles would have come from two builds.
    """
    files = {each.path: each.sha256 for each in toolchain.loads or () if each.path == toolchain.ran}
    if toolchain.library and toolchain.sha256:
        files[toolchain.library] = toolchain.sha256
    for path, digest in files.items():
        if digests.sha256(Path(path)) != digest:
            raise ToolchainError(f"{path} changed during the run; run again once it is built")


def same_build(recorded: Toolchain, loaded: Toolchain) -> Sameness:
    """Whether a bundle's toolchain is the same build as the loaded one, whatever their paths."""
    if recorded.sha256 is None or loaded.sha256 is None:
        return "unknown"
    if recorded.sha256 != loaded.sha256 or _entry(recorded) != _entry(loaded):
        return "different"
    if recorded.loads is None or loaded.loads is None:
        holds_the_compiler = not (abilities(loaded).is_users_code or loaded.ran or _wraps(loaded))
        return "same" if holds_the_compiler else "unknown"
    then, now = ({library.sha256 for library in each.loads or ()} for each in (recorded, loaded))
    if then == now:
        return "same"
    # If one set is a subset of the other, the same build may have loaded more for another input.
    return "unknown" if then < now or now < then else "different"


def _entry(toolchain: Toolchain) -> str | None:
    """The name of the user's function, which is part of the build as much as its file is."""
    return specs.function_name(toolchain.spec) if abilities(toolchain).is_users_code else None


def _wraps(toolchain: Toolchain) -> bool:
    return abilities(toolchain).has_stages and bool(toolchain.loads)
