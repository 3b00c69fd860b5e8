"""Turn a spec into a toolchain, without loading any of it into this process."""

import shutil
from collections.abc import Callable
from pathlib import Path

from ptxstress.model.errors import PtxstressError, ToolchainError
from ptxstress.model.progress import Progress, silent
from ptxstress.model.toolchain import Toolchain, ToolchainKind
from ptxstress.toolchains import advice, cache, digests, local, nvidia, python_modules, specs


def resolve(spec: str, progress: Progress = silent) -> Toolchain:
    """Find the toolchain that ``spec`` names, downloading it if it is a release not yet cached.

    Names and versions win over files of the same name: write ``./14`` for a folder. Raises
    ToolchainError if the toolchain cannot be had, and UsageError for a malformed release.
    """
    return _toolchain(spec, *_locate(spec, progress))


def is_stock(spec: str) -> bool:
    """Whether ``spec`` names an installed or a published compiler, such as ``nvrtc`` or ``14``."""
    return spec in _INSTALLED or specs.parse_release(spec) is not None


def resolve_again(recorded: Toolchain, progress: Progress = silent) -> Toolchain:
    """Resolve the toolchain that a bundle recorded. The result may be a different build.

    A name is resolved again. A path may have been relative, so the recorded library is used for it.
    """
    spec, library = recorded.spec, recorded.library
    if is_stock(spec):
        return resolve(spec, progress)
    there = Path(library) if library and specs.is_path(library) else None
    if recorded.kind == "function":
        found = resolve(spec)
        return _toolchain(spec, "function", there) if found.library is None else found
    if there and recorded.kind == "native":
        return _toolchain(spec, "native", local.function_library(there))
    if there:
        return _toolchain(spec, *local.identify(there))
    if specs.is_path(specs.native_library(spec) or spec):
        return resolve(spec)
    raise ToolchainError(
        f"the bundle's toolchain, {library or spec}, is not on this machine; name it with --llvm"
    )


def kind_of(spec: str) -> ToolchainKind | None:
    """The kind that ``resolve`` would give, with nothing downloaded; None for an invalid spec."""
    if spec in _INSTALLED:
        return _INSTALLED[spec][0]
    try:
        release = specs.parse_release(spec)
        return _RELEASED[release.package] if release else _locate(spec, silent)[0]
    except PtxstressError:
        return None


def _toolchain(spec: str, kind: ToolchainKind, library: Path | None) -> Toolchain:
    if library is None:
        return Toolchain(spec, kind)
    return Toolchain(spec, kind, str(library), digests.sha256(library))


def _locate(spec: str, progress: Progress) -> tuple[ToolchainKind, Path | None]:
    if spec in _INSTALLED:
        kind, find = _INSTALLED[spec]
        return kind, find()
    if release := specs.parse_release(spec):
        return _RELEASED[release.package], cache.ensure(release, _fetch, progress).library
    if spec and specs.is_path(spec):
        return local.identify(Path(spec).expanduser())
    if library := specs.native_library(spec):
        return "native", local.function_library(Path(library).expanduser())
    module, _, function = spec.partition(":")
    if all(name.isidentifier() for name in f"{module}.{function}".split(".")):
        source = python_modules.source_file(module)
        if source or not (module.endswith(".py") and specs.is_path(module)):
            return "function", source
    if hint := specs.hint(spec):
        raise ToolchainError(f"{spec!r} names no toolchain; {hint}.")
    if shutil.which(spec.replace("\0", "")):
        raise ToolchainError(f"{spec} is a program; {advice.PROGRAM}.")
    raise ToolchainError(f"There is no file or folder {spec!r}, and it is not {advice.FORMS}.")


def _fetch(release: specs.Release, scratch: Path, progress: Progress) -> cache.Entry:
    from ptxstress.toolchains import conda, wheels

    fetch = conda.fetch if release.package == "llvm" else wheels.fetch
    return fetch(release, scratch, progress)


def _installed_llvmlite() -> Path:
    for package in python_modules.package_folders("llvmlite"):
        if library := local.llvmlite_library(package):
            return library.absolute()
    raise ToolchainError(
        "llvmlite is not installed with its library; install it, or name a release such as"
        " llvmlite==0.44.0."
    )


def _installed_nvvm() -> Path:
    if library := nvidia.compiler_library("nvvm"):
        return library
    raise ToolchainError(
        "libNVVM was not found; install ptxstress with its nvvm extra (pip install '.[nvvm]'),"
        " or set CUDA_HOME to a CUDA toolkit."
    )


def _installed_nvrtc() -> Path:
    if library := nvidia.compiler_library("nvrtc"):
        return library
    raise ToolchainError(
        "NVRTC was not found; install its wheel (pip install nvidia-cuda-nvrtc-cu12), or set"
        " CUDA_HOME to a CUDA toolkit."
    )


def _installed_triton() -> Path:
    for package in python_modules.package_folders("triton"):
        for library in package.glob("_C/libtriton*.so"):
            return library.absolute()
    raise ToolchainError(
        "Triton is not installed for this Python; install ptxstress beside it, or pip install"
        " triton, which needs no GPU."
    )


_INSTALLED: dict[str, tuple[ToolchainKind, Callable[[], Path]]] = {
    "llvmlite": ("llvmlite", _installed_llvmlite),
    "nvvm": ("nvvm", _installed_nvvm),
    "nvrtc": ("nvrtc", _installed_nvrtc),
    "triton": ("triton", _installed_triton),
}
_RELEASED: dict[specs.Package, ToolchainKind] = {"llvm": "libllvm", "llvmlite": "llvmlite"}
