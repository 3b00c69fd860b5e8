"""Runs at the start of every Python under `ptxstress capture`, from PYTHONPATH.

It copies the modules that Numba hands to libNVVM, and Triton to its LLVM, into the spool folder,
one JSON list for each compile; `capture/spool.py` reads them. The Python may be another than
ptxstress's own, and older, so this file stands alone. It must never break the program, and imports
little until one of the two loads.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

SPOOL = os.environ.get("PTXSTRESS_CAPTURE_SPOOL", "")


def _write(name: str, text: str = "") -> None:
    """Put a file in the spool, whole or not at all."""
    partial = os.path.join(SPOOL, os.urandom(8).hex() + ".partial")
    try:
        with open(partial, "w", encoding="ascii") as file:
            file.write(text)
        os.replace(partial, os.path.join(SPOOL, name))
    except OSError as error:
        # A process may outlive the capture, and with it the spool.
        if text and os.path.isdir(SPOOL):
            print(f"ptxstress: a kernel could not be captured: {error}", file=sys.stderr)


def _spool(modules: list[str], ending: str) -> None:
    """Hand over one compile, whose file is to be saved under a name with this ending."""
    import json
    import time

    _write(f"{time.time_ns()}-{os.urandom(8).hex()}.json", json.dumps([ending, modules]))


def _record_compiles(unit_class: Any) -> None:
    add_module, compile_unit = unit_class.add_module, unit_class.compile

    # libdevice arrives through lazy_add_module, and so is left out.
    def recording_add_module(self: Any, buffer: bytes, *args: Any, **options: Any) -> Any:
        vars(self).setdefault("_ptxstress_modules", []).append(bytes(buffer).decode("latin-1"))
        return add_module(self, buffer, *args, **options)

    def recording_compile(self: Any, *args: Any, **options: Any) -> Any:
        # Written first, so that a kernel which crashes libNVVM is kept.
        _spool(vars(self).pop("_ptxstress_modules", []), ".ll")
        return compile_unit(self, *args, **options)

    unit_class.add_module, unit_class.compile = recording_add_module, recording_compile


def _fall_back_on_wheels(libraries: Any) -> None:
    """Show Numba's built-in target NVIDIA's wheels, if it finds no CUDA toolkit by itself."""
    get_cuda_paths = libraries.get_cuda_paths
    in_wheels = {
        "nvvm": "nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so",
        "libdevice": "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc",
        "cudalib_dir": "nvidia/cuda_runtime/lib",
    }

    def get_paths_or_wheels() -> Any:
        paths = get_cuda_paths()
        if paths["libdevice"].info is not None:
            return paths
        paths = dict(paths)
        for part, relative in in_wheels.items():
            candidates = (os.path.join(folder, relative) for folder in sys.path)
            found = next(filter(os.path.exists, candidates), None)
            if found:
                paths[part] = paths[part]._replace(by="NVIDIA wheel", info=found)
        return paths

    libraries.get_cuda_paths = get_paths_or_wheels


def _attach_to_numba(binding: ModuleType) -> None:
    _write("imported")
    try:
        _record_compiles(binding.CompilationUnit)
    except AttributeError:
        return
    _write("attached")
    libraries = sys.modules.get("numba.cuda.cudadrv.libs")
    if hasattr(libraries, "get_cuda_paths") and "numba_cuda" not in sys.modules:
        _fall_back_on_wheels(libraries)


def _attach_to_triton(compiler: ModuleType) -> None:
    """Watch for finished kernels, since those from Triton's cache pass through no stage."""
    _write("imported")
    kernel_class = getattr(compiler, "CompiledKernel", None)
    if kernel_class is None:
        return
    initialise = kernel_class.__init__

    def recording_initialise(self: Any, *args: Any, **options: Any) -> None:
        initialise(self, *args, **options)
        try:
            target = self.metadata.target
            if target.backend == "cuda":
                text = self.asm["llir"].encode().decode("latin-1")
                _spool([text], f".sm_{target.arch}.llir")
        except Exception as error:
            print(f"ptxstress: a kernel could not be captured: {error!r}", file=sys.stderr)

    kernel_class.__init__ = recording_initialise
    _write("attached")


# Numba's built-in target and numba-cuda both go by the first name.
WATCHED = {
    "numba.cuda.cudadrv.nvvm": _attach_to_numba,
    "triton.compiler.compiler": _attach_to_triton,
}


class _Watcher:
    """A finder that lets the others find a watched module, and attaches once it has run."""

    searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in WATCHED or self.searching:
            return None
        import importlib.util

        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec is not None and spec.loader is not None:
            loader: Any = spec.loader
            exec_module = loader.exec_module

            def exec_and_attach(module: ModuleType) -> None:
                exec_module(module)
                if module.__name__ == name:
                    WATCHED[name](module)

            loader.exec_module = exec_and_attach
        return spec


def _run_shadowed_sitecustomize() -> None:
    """Leave sys.path, and run the sitecustomize that Python would have run without this one."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    if SPOOL:
        _write("started")
        sys.meta_path.insert(0, _Watcher())
    _run_shadowed_sitecustomize()
