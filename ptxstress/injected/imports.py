"""Calls a function as soon as a module has been imported."""

from __future__ import annotations

import importlib.util
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class Watcher:
    """An import finder that wraps a watched module's loader, to run actions after the import."""

    def __init__(self) -> None:
        self._actions: dict[str, list[Callable[[ModuleType], None]]] = {}
        self._sought: set[str] = set()
        sys.meta_path.insert(0, self)

    def after(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._actions.setdefault(name, []).append(action)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._actions or name in self._sought:
            return None
        self._sought.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._sought.discard(name)
        if spec is not None and spec.loader is not None:
            loader: Any = spec.loader
            exec_module = loader.exec_module

            def exec_and_act(module: ModuleType) -> None:
                exec_module(module)
                for action in self._actions[name] if module.__name__ == name else ():
                    action(module)

            loader.exec_module = exec_and_act
        return spec
