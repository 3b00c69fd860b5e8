"""Names shared state as its users would: ``module.name`` or ``Class.attribute``."""

import os
import sys
import types
from pathlib import PurePath
from typing import Any

from ptxstress.model.shared_state import UNNAMED
from ptxstress.sensors.python.journal import Name
from ptxstress.sensors.python.kinds import category_of
from ptxstress.sensors.python.log import Log
from ptxstress.sensors.python.values import attribute_of, namespace_of
from ptxstress.sensors.python.wire import LIFE, Category

DIRECTORY = Name("the working directory", memory="environment")
UNSEEN = Name(UNNAMED)
"""The state of a switch point that is listed for ``explore/blind.py``."""


def in_module(module: object, symbol: str) -> Name:
    name = module if isinstance(module, str) else ""
    file = namespace_of(sys.modules.get(name)).get("__file__") or name
    return Name(symbol, PurePath(file).name, name.partition(".")[0] in sys.stdlib_module_names)


def of_variable(name: Any) -> Name:
    return Name(os.fsdecode(name), memory="environment")


def of_cell(namespace: dict[str, Any], function: str, variable: str) -> Name:
    """Name a closure variable after the outermost function around ``function``, which uses it."""
    module, maker = namespace.get("__name__"), function.partition(".<locals>")[0]
    return in_module(module, f"{module}.{maker}.{variable}")


class Naming:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._names: dict[int, Name] = {}
        self._locks: dict[int, Name] = {}

    def remember(self, stored: Any, name: Name) -> None:
        """Keep the name under which a container or a lock was stored, even once it is replaced. For
        a weak reference, the name is used when its object dies."""
        if category_of(stored) == Category.WEAK:
            self._log.read(self._log.location(stored, LIFE), name)
        elif category_of(stored) >= Category.LOCK and (location := self._log.location(stored)):
            self._names.setdefault(location, name)

    def of_attribute(self, owner: Any, attribute: str) -> Name:
        kind = category_of(owner)
        if kind == Category.MODULE:
            return self.of_item(namespace_of(owner), attribute)
        if kind == Category.FUNCTION:
            symbol = f"{owner.__module__}.{owner.__qualname__}.{attribute}"
            return in_module(owner.__module__, symbol)
        class_ = owner if kind == Category.CLASS else type(owner)
        name = in_module(class_.__module__, f"{class_.__qualname__}.{attribute}")
        if name.is_librarys and kind != Category.CLASS:  # a SimpleNamespace, say
            name = self.of_object(owner)
            return name._replace(symbol=f"{name.symbol}.{attribute}")
        return name

    def of_item(self, mapping: Any, key: Any) -> Name:
        if type(mapping) is dict and isinstance(key, str | bytes):
            if mapping is namespace_of(os.environ).get("_data"):
                return of_variable(key)
            if isinstance(module := mapping.get("__name__"), str) and "__spec__" in mapping:
                return in_module(module, f"{module}.{key!s}")
            holder = self._log.holder(mapping)
            if isinstance(holder, type) or namespace_of(holder) is mapping:
                return self.of_attribute(holder, str(key))
        return self.of_object(mapping)

    def of_object(self, held: Any) -> Name:
        """Name an object after the global, attribute or variable that leads to it."""
        if (location := self._log.location(held)) not in self._names:
            self._names[location] = unnamed = Name(f"a shared {type(held).__name__}")
            self._names[location] = self._by_its_holder(held) or unnamed
        return self._names[location]

    def of_lock(self, lock: Any) -> Name:
        """Name a lock by its full dotted path if it has one, since lifting needs that path."""
        if (location := self._log.location(lock)) not in self._locks:
            name, path = self.of_object(lock), self._path_to(lock)
            self._locks[location] = name._replace(symbol=path) if path else name
        return self._locks[location]

    def _path_to(self, held: Any) -> str | None:
        if isinstance(held, types.ModuleType):
            return held.__name__
        if isinstance(held, type):
            return f"{held.__module__}.{held.__qualname__}"
        if type(held) is dict and "__spec__" in held:
            return str(held.get("__name__"))
        if (holder := self._log.holder(held)) is None or not (path := self._path_to(holder)):
            return None
        if namespace_of(holder) is held or (isinstance(holder, type) and type(held) is dict):
            return path
        items = holder if isinstance(holder, dict) else namespace_of(holder)
        steps = (key for key, value in items.items() if value is held and isinstance(key, str))
        return next((f"{path}.{step}" for step in steps), None)

    def _by_its_holder(self, held: Any) -> Name | None:
        if held is sys.modules:  # from which all else is reached
            return Name("sys.modules")
        if (holder := self._log.holder(held)) is None:
            return None
        kind = category_of(holder)
        if isinstance(holder, dict):
            return self.of_item(holder, next((k for k, v in dict.items(holder) if v is held), None))
        if isinstance(holder, types.CellType):
            return self._of_closure(holder)
        if kind == Category.FUNCTION:
            return self.of_attribute(holder, "__defaults__")
        if kind == Category.PLAIN:
            slots = (name for base in type(holder).__mro__ for name in vars(base))
            for name in (*namespace_of(holder), *slots):
                if attribute_of(holder, name) is held:
                    return self.of_attribute(holder, name)
        return self.of_object(holder)

    def _of_closure(self, cell: types.CellType) -> Name | None:
        function = self._log.holder(self._log.holder(cell))
        if not isinstance(function, types.FunctionType):
            return None
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        variable = next((name for name, each in cells if each is cell), "")
        return of_cell(function.__globals__, function.__code__.co_qualname, variable)
