"""Where well-known JITs keep compiled kernels. Every view starts with these folders empty."""

import getpass
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def environment() -> dict[str, str]:
    """Variables that move Numba's cache from beside each source file into one folder."""
    folder = os.environ.get("NUMBA_CACHE_DIR") or f"{tempfile.gettempdir()}/numba-cache"
    return {"NUMBA_CACHE_DIR": folder}


def folders() -> Iterator[str]:
    given = {**os.environ, **environment()}
    home, user = os.path.expanduser("~"), f"uid_{os.getuid()}"
    with suppress(KeyError, OSError):
        user = getpass.getuser()
    defaults = {
        "TRITON_CACHE_DIR": Path(given.get("TRITON_HOME") or home, ".triton", "cache"),
        "TORCHINDUCTOR_CACHE_DIR": Path(tempfile.gettempdir(), f"torchinductor_{user}"),
        "NUMBA_CACHE_DIR": None,
        "CUPY_CACHE_DIR": Path(home, ".cupy", "kernel_cache"),
        "WARP_CACHE_PATH": Path(given.get("XDG_CACHE_HOME") or Path(home, ".cache"), "warp"),
        "CUDA_CACHE_PATH": Path(home, ".nv", "ComputeCache"),
    }
    for variable, default in defaults.items():
        folder = Path(given.get(variable) or str(default)).resolve()
        # Hiding the working directory, the home folder or /tmp could hide the compiler too.
        if not any(Path(each).is_relative_to(folder) for each in (Path.cwd(), home, "/tmp")):
            yield str(folder)
