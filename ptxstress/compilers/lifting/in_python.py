"""Puts a lock that never waits in the place of one of ``threading``'s."""

import gc
import importlib
import threading
from types import BuiltinMethodType, CellType, FrameType
from typing import Any

from ptxstress.model.errors import ToolchainError

_LOCKS = type(threading.Lock()), type(threading.RLock())


class NoLock:
    """Code that asserts that it holds the lock is told that it does."""

    def acquire(self, *arguments: object, **options: object) -> bool:
        return True

    def release(self, *arguments: object) -> None:
        return None

    __enter__ = locked = _is_owned = acquire
    __exit__ = _release_save = _acquire_restore = _at_fork_reinit = release


def lift(name: str) -> None:
    """``name`` leads from a module to the lock, through attributes and keys."""
    *path, last = name.split(".")
    try:
        owner = _follow(path)
        lock = _step(owner, last)
    except (LookupError, AttributeError, ImportError, ValueError):
        lock = None
    if not isinstance(lock, _LOCKS):
        raise ToolchainError(
            f"--lift {name}: no lock has that name once the compiler is loaded. A run without "
            "--lift lists the names"
        )
    stand_in = NoLock()
    if isinstance(owner, type):  # whose cache of attributes must hear of it
        setattr(owner, last, stand_in)
    _replace(lock, stand_in, name)


def _follow(path: list[str]) -> Any:
    found: Any = importlib.import_module(path[0])
    for number, step in enumerate(path[1:], 2):
        try:
            found = _step(found, step)
        except AttributeError:
            found = importlib.import_module(".".join(path[:number]))
    return found


def _step(owner: Any, step: str) -> Any:
    return owner[step] if isinstance(owner, dict) else getattr(owner, step)


def _replace(old: object, new: object, name: str) -> None:
    """In everything that holds it, since ``from locks import lock`` makes a second name."""
    for holder in gc.get_referrers(old):
        if isinstance(holder, BuiltinMethodType):
            _replace(holder, getattr(new, holder.__name__), name)
        elif isinstance(holder, CellType):
            holder.cell_contents = new
        elif isinstance(holder, dict):
            holder.update({key: new for key in list(holder) if holder[key] is old})
        elif isinstance(holder, list):
            holder[:] = map({id(old): new}.get, map(id, holder), holder)
        elif not (isinstance(holder, FrameType) or _replace_attributes(holder, old, new)):
            raise ToolchainError(f"--lift {name}: a {type(holder).__name__} holds that lock too")


def _replace_attributes(holder: object, old: object, new: object) -> bool:
    slots = (slot for base in type(holder).__mro__ for slot in vars(base).get("__slots__", ()))
    names = [*getattr(holder, "__dict__", ()), *slots]
    for name in names:
        if getattr(holder, name, None) is old:
            object.__setattr__(holder, name, new)
    return bool(names)
