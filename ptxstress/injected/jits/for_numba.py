"""Numba's built-in CUDA target, numba-cuda and numba-cuda-mlir."""

from __future__ import annotations

import os
import sys

from .base import Jit, closed_over

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..imports import Watcher
    from ..spooling import Spooler

_MODULES = ("numba.cuda", "numba.cuda.compiler", "numba_cuda_mlir.cuda", "numba_cuda_mlir.compiler")
_IN_WHEELS = {
    "nvvm": "nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so",
    "libdevice": "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc",
    "cudalib_dir": "nvidia/cuda_runtime/lib",
}


class Numba(Jit):
    name = "Numba"
    entry_points = tuple(f"{m}.{name}" for m in _MODULES for name in ("compile", "compile_ptx"))
    name_patterns = ("B[0-9]+v[0-9]+", "_cudapy_smem_[0-9]+")

    def prepare(self, imports: Watcher) -> None:
        imports.after("numba.cuda.cudadrv.libs", _fall_back_on_wheels)

    def watch_back_end(self, imports: Watcher, spool: Spooler) -> None:
        imports.after("numba.cuda.cudadrv.nvvm", lambda binding: _record(binding, spool))
        imports.after("numba_cuda_mlir.mlir_optimization", lambda mlir: _record_dumps(mlir, spool))

    def describe(self, arguments: dict[str, Any]) -> tuple[str, object, object] | None:
        if arguments.get("output", "ptx") != "ptx":
            return None
        kernel = arguments["pyfunc"]
        function = getattr(kernel, "py_func", kernel)
        rest = {name: value for name, value in arguments.items() if name != "pyfunc"}
        return function.__name__, kernel, (function.__qualname__, closed_over(function), rest)

    def summarise(self, arguments: dict[str, Any], result: Any) -> dict[str, str]:
        return {"ptx": _text(result[0])}

    def stand_in(self, arguments: dict[str, Any], texts: dict[str, str]) -> object:
        from unittest.mock import MagicMock

        return texts["ptx"], MagicMock()

    def compile(self, entry_point: Callable[..., Any], arguments: dict[str, Any], key: str) -> str:
        return _text(entry_point(**arguments)[0])


def _text(ptx: str | bytes) -> str:
    return ptx if isinstance(ptx, str) else ptx.decode().rstrip("\0")


def _record(binding: Any, spool: Spooler) -> None:
    """Spool what Numba gives libNVVM, except libdevice, which comes through `lazy_add_module`."""
    spool.mark("imported")
    unit_class = getattr(binding, "CompilationUnit", None)
    if unit_class is None:
        return
    add_module, compile_unit = unit_class.add_module, unit_class.compile

    def recording_add_module(self: Any, buffer: bytes, *args: Any, **options: Any) -> Any:
        vars(self).setdefault("_ptxstress_modules", []).append(bytes(buffer).decode("latin-1"))
        return add_module(self, buffer, *args, **options)

    def recording_compile(self: Any, *args: Any, **options: Any) -> Any:
        # numba-cuda keeps its options in the unit, and the built-in target passes them here.
        flags = [_text(flag) for flag in getattr(self, "options", ())]
        for name, value in options.items():
            value = int(value) if isinstance(value, bool) else value
            flags.append(f"-{name.replace('_', '-')}" + ("" if value is None else f"={value}"))
        # Written first, so that a kernel which crashes libNVVM is kept.
        spool.put_ir(vars(self).pop("_ptxstress_modules", []), ".ll", flags)
        return compile_unit(self, *args, **options)

    unit_class.add_module, unit_class.compile = recording_add_module, recording_compile
    spool.mark("attached")


def _record_dumps(mlir: Any, spool: Spooler) -> None:
    """Spool numba-cuda-mlir's IR from its dump function, since it calls libNVVM from C++."""
    config = sys.modules["numba_cuda_mlir.numba_cuda"].config
    dump, is_wanted = getattr(mlir, "_maybe_dump_nvvm", None), getattr(config, "CUDA_DUMP_NVVM", "")
    if dump is None:
        return

    def recording_dump(ir: bytes) -> None:
        spool.put_ir([ir.decode("latin-1")], ".bc" if ir.startswith(b"BC") else ".ll", [])
        if is_wanted:
            dump(ir)

    config.CUDA_DUMP_NVVM, mlir._maybe_dump_nvvm = is_wanted or "on", recording_dump


def _fall_back_on_wheels(libraries: Any) -> None:
    """Point Numba's built-in target at NVIDIA's wheels, if it finds no CUDA toolkit by itself."""
    if "numba_cuda" in sys.modules or not hasattr(libraries, "get_cuda_paths"):
        return
    get_cuda_paths = libraries.get_cuda_paths

    def get_paths_or_wheels() -> Any:
        paths = get_cuda_paths()
        if paths["libdevice"].info is not None:
            return paths
        paths = dict(paths)
        for part, relative in _IN_WHEELS.items():
            candidates = (os.path.join(folder, relative) for folder in sys.path)
            found = next(filter(os.path.exists, candidates), None)
            if found:
                paths[part] = paths[part]._replace(by="NVIDIA wheel", info=found)
        return paths

    libraries.get_cuda_paths = get_paths_or_wheels
