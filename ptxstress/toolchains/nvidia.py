"""Where NVIDIA's libraries lie: in their wheels, or in a CUDA toolkit."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from ptxstress.toolchains.python_modules import package_folders

_TOOLKIT_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX")
_DEFAULT_TOOLKITS = ("/usr/local/cuda", "/opt/cuda")
_LIBRARY_FOLDERS = ("lib64", "lib", "nvvm/lib64")


def libraries(name: str) -> Iterator[Path]:
    """Each copy of ``lib<name>.so``: those of wheels first, then those of toolkits."""
    pattern = re.compile(rf"lib{name}\.so(\.[0-9]+)*")
    seen = set()
    for prefix in _prefixes():
        for folder in _LIBRARY_FOLDERS:
            for path in sorted((prefix / folder).glob(f"lib{name}.so*")):
                if pattern.fullmatch(path.name) and path.is_file() and path.resolve() not in seen:
                    seen.add(path.resolve())
                    yield path.resolve()


def _prefixes() -> Iterator[Path]:
    for namespace in package_folders("nvidia"):
        yield from sorted(namespace.glob("*/"))
    for variable in _TOOLKIT_VARIABLES:
        if value := os.environ.get(variable):
            yield Path(value)
    yield Path(sys.prefix)
    if nvcc := shutil.which("nvcc"):
        yield Path(nvcc).resolve().parent.parent
    yield from map(Path, _DEFAULT_TOOLKITS)
