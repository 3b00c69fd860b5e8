"""Where NVIDIA's libraries and programs lie: in their wheels, or in a CUDA toolkit."""

import ctypes
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from ptxstress.toolchains.python_modules import package_folders

_TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX")
_DEFAULT_TOOLKITS = ("/usr/local/cuda", "/opt/cuda")
_LIBRARY_FOLDERS = ("lib64", "lib", "nvvm/lib64")


def libraries(name: str) -> tuple[Path, ...]:
    """Each copy of ``lib<name>.so``: those of wheels first, then those of toolkits."""
    pattern = re.compile(rf"lib{name}\.so(\.[0-9]+)*")
    found: list[Path] = []
    for prefix, folder in product([*_wheels(), *_toolkits()], _LIBRARY_FOLDERS):
        with suppress(OSError):
            paths = sorted((prefix / folder).glob(f"lib{name}.so*"))
            found += [p.resolve() for p in paths if pattern.fullmatch(p.name) and p.is_file()]
    return tuple(dict.fromkeys(found))


def programs(name: str) -> tuple[Path, ...]:
    """Each copy of a program such as ``ptxas``: those of toolkits first, then those of wheels."""
    folders = [prefix / "bin" for prefix in (*_toolkits(), *_wheels())]
    named = [Path(value, "bin") for key in _TOOLKIT_VARIABLES if (value := os.environ.get(key))]
    found = (shutil.which(name, path=folder) for folder in (*named, None, *folders))
    return tuple(dict.fromkeys(Path(path).resolve() for path in found if path))


def load_nvrtc(path: Path) -> ctypes.CDLL:
    """Load NVRTC with its cache off. Raises OSError if it cannot be loaded.

    NVRTC opens its builtins by their bare name, which the loader does not look for in a wheel's
    folder, but does match with a library that is already loaded.
    """
    # NVRTC's cache is the driver's. Unlike --no-cache, this switch suits every release.
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    for builtins in path.resolve().parent.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(path))


def _wheels() -> Iterator[Path]:
    for namespace in package_folders("nvidia"):
        yield from sorted(namespace.glob("*/"))


def _toolkits() -> Iterator[Path]:
    for variable in _TOOLKIT_VARIABLES:
        if value := os.environ.get(variable):
            yield Path(value)
    yield Path(sys.prefix)
    if nvcc := shutil.which("nvcc"):
        yield Path(nvcc).resolve().parent.parent
    yield from map(Path, _DEFAULT_TOOLKITS)
