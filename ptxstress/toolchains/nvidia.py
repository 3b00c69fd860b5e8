"""Finds NVIDIA's libraries and programs, in their wheels or in a CUDA toolkit."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from ptxstress.toolchains.python_modules import package_folders

_TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX")
_DEFAULT_TOOLKITS = ("/usr/local/cuda", "/opt/cuda")
_LIBRARY_FOLDERS = ("lib64", "lib", "nvvm/lib64")
_ASKING = """
import os, sys
def numba(name):
    from numba.cuda.cudadrv.libs import get_cudalib
    return get_cudalib(name)
def pathfinder(name):
    from cuda.pathfinder import load_nvidia_dynamic_lib
    return load_nvidia_dynamic_lib(name).abs_path
for ask in (numba, pathfinder):
    try:
        if os.path.isabs(path := ask(sys.argv[1])) and os.path.isfile(path):
            sys.stdout.flush()
            os.write(1, b"\\0" + os.fsencode(path))
            break
    except Exception:
        pass
os._exit(0)
"""
"""Asks Numba or cuda-pathfinder for a library's path. They load it, so this runs in a child."""


def libraries(name: str) -> tuple[Path, ...]:
    """Each copy of ``lib<name>.so``: those of wheels first, then those of toolkits."""
    return _libraries(name, [*_wheels(), *_toolkits()])


def _libraries(name: str, prefixes: list[Path]) -> tuple[Path, ...]:
    pattern = re.compile(rf"lib{name}\.so(\.[0-9]+)*")
    found: list[Path] = []
    for prefix, folder in product(prefixes, _LIBRARY_FOLDERS):
        with suppress(OSError):
            paths = sorted((prefix / folder).glob(f"lib{name}.so*"))
            found += [p.resolve() for p in paths if pattern.fullmatch(p.name) and p.is_file()]
    return tuple(dict.fromkeys(found))


def compiler_library(name: str) -> Path | None:
    """The copy of libNVVM or NVRTC that the user's own packages would load.

    Numba is asked first, since it has rules of its own, and then NVIDIA's ``cuda-pathfinder``,
    which CuPy and others use. If neither answers, a toolkit named by a variable such as CUDA_HOME
    is preferred to a wheel.
    """
    if package_folders("numba") or package_folders("cuda"):
        asked = subprocess.run([sys.executable, "-P", "-c", _ASKING, name], capture_output=True)
        if answer := os.fsdecode(
            asked.stdout.rpartition(b"\0")[2] if b"\0" in asked.stdout else b""
        ):
            return Path(answer).resolve()
    return next(iter(_libraries(name, [*_named_toolkits(), *_wheels(), *_toolkits()])), None)


def programs(name: str) -> tuple[Path, ...]:
    """Each copy of a program such as ``ptxas``: toolkits' first, then wheels', then Triton's."""
    folders = [prefix / "bin" for prefix in (*_toolkits(), *_wheels())]
    named = [prefix / "bin" for prefix in _named_toolkits()]
    found = [shutil.which(name, path=folder) for folder in (*named, None, *folders)]
    for triton in package_folders("triton"):  # which may have one for each family of GPUs
        found += map(shutil.which, map(str, sorted(triton.glob(f"backends/nvidia/bin/{name}*"))))
    return tuple(dict.fromkeys(Path(path).resolve() for path in found if path))


def load_nvrtc(path: Path) -> ctypes.CDLL:
    """Load NVRTC, after the builtins library beside it. Raises OSError on failure.

    NVRTC opens its builtins by their bare name. The loader would not search a wheel's folder for
    that name, but it does match a library that is already loaded.
    """
    for builtins in path.resolve().parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(path))


def without_a_cache(nvrtc_release: tuple[int, int]) -> list[str]:
    """The flag that turns NVRTC's cache off, if it has one. It also keeps the driver unused."""
    return ["--no-cache"] if nvrtc_release >= (12, 9) else []


def _wheels() -> Iterator[Path]:
    for namespace in package_folders("nvidia"):
        yield from sorted(namespace.glob("*/"))


def _named_toolkits() -> list[Path]:
    return [Path(value) for variable in _TOOLKIT_VARIABLES if (value := os.environ.get(variable))]


def _toolkits() -> Iterator[Path]:
    yield from _named_toolkits()
    yield Path(sys.prefix)
    if nvcc := shutil.which("nvcc"):
        yield Path(nvcc).resolve().parent.parent
    yield from map(Path, _DEFAULT_TOOLKITS)
