"""Logs the operations on ``threading``'s locks, and logs each import as a one-time set-up.

Conditions, events, semaphores and queues are Python code on top of these locks, and are traced.
"""

import importlib.util
import sys
import threading
from collections.abc import Sequence
from functools import partial
from types import FrameType
from typing import Any

from ptxstress.sensors.accesses import Kind
from ptxstress.sensors.native.wire import IS_AFTER_WAIT, IS_TRY
from ptxstress.sensors.python.bytecode import key_of
from ptxstress.sensors.python.journal import Name
from ptxstress.sensors.python.log import Log
from ptxstress.sensors.python.naming import Naming, in_module
from ptxstress.sensors.python.values import ABSENT, fingerprint, namespace_of
from ptxstress.sensors.python.watches import RAISED, Afterwards, Watch

_TAKING = ("acquire", "acquire_lock", "__enter__", "_acquire_restore")
_RELEASING = ("release", "release_lock", "__exit__", "_release_save")
_WAIT, _NOTIFY = threading.Condition.wait.__code__, threading.Condition.notify.__code__


class Locks:
    def __init__(self, log: Log, naming: Naming) -> None:
        self._log, self._naming = log, naming
        self._depths: dict[int, int] = {}
        """By location, how many times each lock is held by its owner."""
        self._owners: dict[int, int] = {}

    def operate(
        self, frame: FrameType, lock: Any, method: str, arguments: Sequence[Any]
    ) -> Watch | None:
        log, location, name = self._log, self._log.location(lock), self._naming.of_lock(lock)
        if frame.f_code in (_WAIT, _NOTIFY) and lock is frame.f_locals.get("waiter"):
            if method in _TAKING:  # a Condition sleeps on this lock, which guards nothing
                condition = frame.f_locals["self"]
                log.operate(log.location(condition), Kind.WAIT, self._naming.of_object(condition))
            return None
        if method in _RELEASING:  # logged early, since another thread may run straight after
            depth = self._depths.pop(location, 0)
            times = depth if method == "_release_save" else min(depth, 1)
            self._depths[location] = depth - times
            for _ in range(times):
                log.operate(location, Kind.RELEASE, name)
        if method == "locked":
            return Afterwards(partial(self._note_a_look, location, name))
        if method not in _TAKING:
            return None
        is_restored = method == "_acquire_restore"
        is_after_a_wait = _WAIT in (frame.f_code, frame.f_back and frame.f_back.f_code)
        # A timeout of 1 equals True, and a tuple holds the names of keyword arguments.
        is_try = any(not (a is True or a == -1 or isinstance(a, tuple)) for a in arguments)
        flags = IS_TRY * is_try | IS_AFTER_WAIT * is_after_a_wait

        def note(result: Any) -> None:
            if result is False:
                log.operate(location, Kind.TRY_FAILED, name, IS_TRY)
            elif result is not RAISED:
                for _ in range(arguments[0][0] if is_restored else 1):
                    self._depths[location] = self._depths.get(location, 0) + 1
                    log.operate(location, Kind.ACQUIRE, name, flags)
                self._owners[location] = threading.get_ident()

        log.want(location, name)
        return Afterwards(note)

    def _note_a_look(self, location: int, name: Name, is_locked: object) -> None:
        """Asking whether another thread holds a lock is like trying to take it for a moment."""
        if is_locked is False:
            self._log.operate(location, Kind.ACQUIRE, name, IS_TRY)
            self._log.operate(location, Kind.RELEASE, name)
        elif self._owners.get(location) != threading.get_ident():
            self._log.operate(location, Kind.TRY_FAILED, name, IS_TRY)


class Imports:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._watched: set[str] = set()
        """The modules that a compile has imported."""

    def _flag(self, module: str) -> tuple[int, Name]:
        location = self._log.location(sys.modules, key_of(f"import {module}"))
        return location, in_module(module, f"the import of {module}")

    def begin(self, namespace: dict[str, Any]) -> Watch:
        """Watch the body of a module. Other threads can find it in ``sys.modules`` as it runs."""
        log, name = self._log, str(namespace.get("__name__"))
        module = sys.modules.get(name)
        if namespace_of(module) is not namespace or log.location(namespace):
            return Watch()  # it is exec() or reload()
        self._watched.add(name)
        log.read(log.location(vars(sys), key_of("path")))
        log.read(log.location(sys.path))
        flag, state = self._flag(name)
        log.operate(flag, Kind.ONCE_BEGIN, state)
        change = fingerprint(ABSENT), fingerprint(module), in_module("sys", "sys.modules")
        log.write(log.location(sys.modules, key_of(name)), *change)
        log.share([module], sys.modules)
        # Share its objects only at the end. Until then they are reached through watched globals.
        log.withheld.add(id(namespace))

        def end(_: object) -> None:
            log.withheld.discard(id(namespace))
            log.share(namespace, namespace)
            log.operate(flag, Kind.RELEASE, state)

        return Afterwards(end)

    def statement(self, frame: FrameType, name: str, level: int, names: Any) -> Watch:
        """Watch an import statement, which waits for any thread running the module's body."""

        def note(result: object) -> None:
            if result is RAISED:
                return
            full = importlib.util.resolve_name(
                "." * level + name, frame.f_globals.get("__package__")
            )
            self._log.read(self._log.location(sys.modules, key_of(full)))
            self.passed([full, *(f"{full}.{each}" for each in names or ())])

        return Afterwards(note)

    def passed(self, modules: list[str]) -> None:
        for module in self._watched.intersection(modules):
            flag, state = self._flag(module)
            self._log.operate(flag, Kind.ONCE_PASSED, state)
