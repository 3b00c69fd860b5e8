"""Lifts a `threading` lock, by replacing every reference to it with a lock that never waits."""

from __future__ import annotations

import gc
import sys
import threading
from types import BuiltinMethodType, CellType, FrameType, FunctionType, ModuleType
from typing import Any

_LOCKS = type(threading.Lock()), type(threading.RLock())
_DEEPEST_WRAPPER = 2


class CannotLift(Exception):
    """A lock cannot be lifted. The message is the reason."""


class NoLock:
    """A lock that never waits. It always claims to be held, to satisfy code that asserts that."""

    def acquire(self, *arguments: object, **options: object) -> bool:
        return True

    def release(self, *arguments: object) -> None:
        return None

    __enter__ = locked = _is_owned = acquire
    __exit__ = _release_save = _acquire_restore = _at_fork_reinit = release


def lift(name: str, stand_in: object = None) -> None:
    """Replace the lock called `name` with `stand_in`, or with a NoLock. Raises CannotLift.

    `name` is a dotted path such as `pkg.module.lock`, to a lock or an object that wraps locks. It
    may also be a global's name without its module, or `Class.attribute` for all instances.
    """
    found = [lock for each in _named(name) for lock in _locks_in(each, _DEEPEST_WRAPPER)]
    if not found:
        raise CannotLift(
            "no lock has that name once the compiler is loaded. A report's `locks` lists them"
        )
    for lock in found:
        if not isinstance(lock, NoLock):
            _require_replaceable(lock)
    while found:
        lock = found.pop()
        if not isinstance(lock, NoLock):
            _replace(lock, stand_in or NoLock())  # this also replaces its duplicates in `found`


def _named(name: str) -> list[Any]:
    steps = name.split(".")
    if len(steps) == 1:
        modules = (each for each in list(sys.modules.values()) if isinstance(each, ModuleType))
        return [vars(module)[name] for module in modules if name in vars(module)]
    found: list[Any] = []
    for length in range(1, len(steps)):
        owners = [sys.modules.get(".".join(steps[:length]))]
        for step in steps[length:]:
            owners = [inner for owner in owners for inner in _step(owner, step)]
        found += owners
    if found:
        return found
    class_name = name.rpartition(".")[0]
    instances = (each for each in gc.get_objects() if type(each).__qualname__ == class_name)
    return [inner for each in instances for inner in _step(each, steps[-1])]


def _step(owner: Any, step: str) -> list[Any]:
    """The values of `owner.step`: an attribute, a key, or a variable in its inner closures."""
    if isinstance(owner, dict):
        return [owner[step]] if step in owner else []
    if not isinstance(owner, FunctionType) or hasattr(owner, step):
        return [getattr(owner, step)] if hasattr(owner, step) else []
    codes = [owner.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, type(code))]
    return [
        cell.cell_contents
        for function in gc.get_referrers(*codes[1:])
        if isinstance(function, FunctionType)
        for variable, cell in zip(function.__code__.co_freevars, function.__closure__ or ())
        if variable == step
    ]


def _locks_in(value: object, depth: int) -> list[object]:
    if isinstance(value, (*_LOCKS, NoLock)):
        return [value]
    if depth and isinstance(value, (dict, list)):  # such as one for each device
        items = value.values() if isinstance(value, dict) else value
        return [lock for each in items for lock in _locks_in(each, 0)]
    if not depth or not (hasattr(type(value), "__enter__") or hasattr(type(value), "acquire")):
        return []
    inner = (getattr(value, name, None) for name in _attributes(value))
    return [lock for each in inner for lock in _locks_in(each, depth - 1)]


def _attributes(holder: object) -> list[str]:
    slots = (slot for base in type(holder).__mro__ for slot in vars(base).get("__slots__", ()))
    has_a_dict = type(holder).__dictoffset__  # asking the object could run its `__getattr__`
    return [*(vars(holder) if has_a_dict else ()), *slots]


def _require_replaceable(old: object) -> None:
    """Raise before anything is replaced, since a half-lifted lock would pass for a lifted one."""
    for holder in gc.get_referrers(old):
        if isinstance(holder, BuiltinMethodType):
            _require_replaceable(holder)
        elif not (isinstance(holder, (CellType, dict, list, FrameType)) or _attributes(holder)):
            raise CannotLift(f"a {type(holder).__name__} holds that lock too")


def _replace(old: object, new: object) -> None:
    """Replace every reference to `old`, since `from locks import lock` makes a second name."""
    for holder in gc.get_referrers(old):
        if isinstance(holder, BuiltinMethodType):
            _replace(holder, getattr(new, holder.__name__))
        elif isinstance(holder, CellType):
            holder.cell_contents = new
        elif isinstance(holder, dict):
            _replace_items(holder, old, new)
        elif isinstance(holder, list):
            holder[:] = map({id(old): new}.get, map(id, holder), holder)
        elif not isinstance(holder, FrameType):
            for name in _attributes(holder):
                if getattr(holder, name, None) is old:
                    object.__setattr__(holder, name, new)


def _replace_items(items: dict[Any, Any], old: object, new: object) -> None:
    """Replace `old` in a dict. For a class's own dict, setattr also resets its attribute cache."""
    classes = gc.get_referrers(items) if "__module__" in items else ()
    for key in list(items):
        if items[key] is old:
            items[key] = new
            for owner in classes:
                if isinstance(owner, type):
                    setattr(owner, key, new)
