"""Turn a spec into a toolchain, without loading any of it into this process."""

from pathlib import Path

from ptxstress.model.errors import ToolchainError
from ptxstress.model.progress import Progress, silent
from ptxstress.model.toolchain import Toolchain, ToolchainKind
from ptxstress.toolchains import cache, digests, local, nvidia, python_modules, specs


def resolve(spec: str, progress: Progress = silent) -> Toolchain:
    """Find the toolchain that ``spec`` names, downloading it if it is a release not yet cached.

    Names and versions win over files of the same name: write ``./14`` for a folder. Raises
    ToolchainError if the toolchain cannot be had, and UsageError for a malformed release.
    """
    kind, library = _locate(spec, progress)
    if library is None:
        return Toolchain(spec, kind)
    return Toolchain(spec, kind, str(library), digests.sha256(library))


def _locate(spec: str, progress: Progress) -> tuple[ToolchainKind, Path | None]:
    if spec == "llvmlite":
        return "llvmlite", _installed_llvmlite()
    if spec == "nvvm":
        return "nvvm", _installed_nvvm()
    if release := specs.parse_release(spec):
        kind: ToolchainKind = "libllvm" if release.package == "llvm" else "llvmlite"
        return kind, cache.ensure(release, _fetch, progress).library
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
    raise ToolchainError(
        f"There is no file or folder {spec!r}, and it is not llvmlite, llvmlite==VERSION,"
        " an LLVM version such as 14, nvvm, LIBRARY:function or package.module:function."
    )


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
    if libraries := nvidia.libraries("nvvm"):
        return libraries[0]
    raise ToolchainError(
        "libNVVM was not found; install ptxstress with its nvvm extra (pip install '.[nvvm]'),"
        " or set CUDA_HOME to a CUDA toolkit."
    )
