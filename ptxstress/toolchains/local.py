"""Toolchains that the user already has: a library, a prefix or a virtual environment."""

import os
import re
from pathlib import Path

from ptxstress.model.errors import ToolchainError
from ptxstress.model.pipeline import MANIFEST
from ptxstress.model.toolchain import ToolchainKind
from ptxstress.toolchains import advice, shared_library

_LIBRARY_FOLDERS = ("", "lib/", "lib64/", "lib/*-linux-*/")
_PACKAGE_FOLDERS = ("", "llvmlite/", "lib*/python*/*-packages/llvmlite/")
_LIBLLVM = re.compile(r"libLLVM(-[0-9][\w.-]*)?\.(so([.-][\w.-]*)?|dylib)")
_LLVMLITE_NAMES = ("libllvmlite.so", "libllvmlite.dylib")
_NVIDIA_LIBRARIES: dict[str, ToolchainKind] = {"libnvvm": "nvvm", "libnvrtc": "nvrtc"}


def identify(path: Path) -> tuple[ToolchainKind, Path]:
    """The kind and the absolute path of the library that ``path`` is, or holds."""
    if path.name == MANIFEST:
        return "pipeline", path.resolve()
    try:
        library = _only_library(path) if path.is_dir() else path
        if problem := shared_library.problem(library):
            raise ToolchainError(f"{library} {problem}.")
    except OSError as error:
        raise ToolchainError(f"{path} cannot be read: {error.strerror}.") from error
    # Installers may link a package's files to a store, so look at the link before its target.
    for candidate in (library.parent.resolve() / library.name, library.resolve()):
        if candidate == llvmlite_library(candidate.parent.parent):
            return "llvmlite", candidate
    return _NVIDIA_LIBRARIES.get(library.name.partition(".")[0], "libllvm"), library.resolve()


def function_library(path: Path) -> Path:
    """The absolute path of the library of a native function."""
    try:
        problem = shared_library.problem(path) if path.exists() else "does not exist"
    except OSError as error:
        raise ToolchainError(f"{path} cannot be read: {error.strerror}.") from error
    if problem:
        raise ToolchainError(f"{path} {problem}.")
    return path.resolve()


def llvmlite_library(package: Path) -> Path | None:
    """The native library of the llvmlite package in the folder ``package``, if it is one."""
    if package.resolve().name != "llvmlite" or not (package / "__init__.py").is_file():
        return None
    return next(filter(Path.is_file, (package / "binding" / n for n in _LLVMLITE_NAMES)), None)


def llvm_libraries(prefix: Path) -> list[Path]:
    """Each libLLVM of a prefix once, however many links lead to it."""
    named = [path for path in _glob(prefix, "libLLVM*") if _LIBLLVM.fullmatch(path.name)]
    # Some distributions install a linker script under the name libLLVM.so.
    usable = [path for path in named if shared_library.problem(path) is None]
    return _distinct(usable or named)


def _only_library(folder: Path) -> Path:
    os.scandir(folder).close()  # raise if it is unreadable, since glob would just find nothing
    packages = [path for glob in _PACKAGE_FOLDERS for path in folder.glob(f"{glob}binding")]
    llvmlites = filter(None, (llvmlite_library(path.parent) for path in sorted(packages)))
    found = llvm_libraries(folder) + _distinct(list(llvmlites))
    if len(found) == 1:
        return found[0]
    if found:
        choices = ", ".join(map(str, found))
        raise ToolchainError(f"{folder} holds several toolchains; name one of {choices}.")
    if _glob(folder, "libLLVMCore.*"):
        raise ToolchainError(f"{folder} holds LLVM only as component libraries; {advice.STATIC}.")
    raise ToolchainError(
        f"{folder} holds neither a libLLVM shared library nor llvmlite; name the library itself,"
        f" or {advice.FUNCTION}."
    )


def _glob(prefix: Path, pattern: str) -> list[Path]:
    paths = (path for folder in _LIBRARY_FOLDERS for path in prefix.glob(folder + pattern))
    return sorted(filter(Path.is_file, paths))


def _distinct(paths: list[Path]) -> list[Path]:
    """One path for each file, and where there is a choice, not a link."""
    links_first = sorted(paths, key=Path.is_symlink, reverse=True)
    return sorted({path.resolve(): path for path in links_first}.values())
