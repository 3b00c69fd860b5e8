"""NVIDIA Warp. It generates CUDA C++, so it has no IR to capture."""

from __future__ import annotations

import sys

from .base import Jit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path
    from typing import Any


class Warp(Jit):
    name = "Warp"
    entry_points = ("warp.compile_aot_module",)

    def describe(self, arguments: dict[str, Any]) -> tuple[str, object, object] | None:
        if not arguments.get("arch"):
            return None
        module = arguments["module"]
        name = getattr(module, "__name__", None) or getattr(module, "name", module)
        return name, None, (name, _architecture(arguments))

    def summarise(self, arguments: dict[str, Any], result: Any) -> dict[str, str]:
        folder = arguments.get("module_dir")
        return {f.name: f.read_text("utf-8") for f in _path(folder).glob("*.ptx")} if folder else {}

    def stand_in(self, arguments: dict[str, Any], texts: dict[str, str]) -> object:
        for name, text in texts.items():
            _path(arguments["module_dir"]).mkdir(parents=True, exist_ok=True)
            _path(arguments["module_dir"], name).write_text(text, "utf-8")
        sys.modules["warp"].init()
        return None

    def compile(self, entry_point: Callable[..., Any], arguments: dict[str, Any], key: str) -> str:
        """Compile into the folder `key` in Warp's cache, so that no other call's PTX is read."""
        folder = _path(sys.modules["warp"].config.kernel_cache_dir, key)
        ours = {"device": None, "arch": _architecture(arguments), "use_ptx": True}
        entry_point(**{**arguments, **ours, "module_dir": str(folder)})
        return next(folder.glob("*.ptx")).read_text("utf-8")


def _architecture(arguments: dict[str, Any]) -> object:
    """The architecture that the call asks for, or the first if it asks for several."""
    given = arguments["arch"]
    return given[0] if isinstance(given, (list, tuple)) else given


def _path(*parts: str) -> Path:
    from pathlib import Path

    return Path(*parts)
