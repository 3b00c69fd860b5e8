"""Chooses the watch for a store, or for a call of a native function, that may write."""

import _io
import _locale
import ctypes
import functools
import gc
import itertools
import operator
import os
import re
import sys
import types
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from ptxstress.sensors.python import kinds, module_state, naming, values
from ptxstress.sensors.python.bytecode import key_of
from ptxstress.sensors.python.journal import Name
from ptxstress.sensors.python.kinds import category_of
from ptxstress.sensors.python.locks import Locks
from ptxstress.sensors.python.log import Log
from ptxstress.sensors.python.watches import (
    Afterwards,
    OfAttributes,
    OfBox,
    OfCache,
    OfMapping,
    OfProcess,
    OfSettings,
    OfSlot,
    Several,
    Watch,
)
from ptxstress.sensors.python.wire import LAYERS, Category, Effect, Reach

_MAPPINGS = (Category.MAPPING, Category.FILLING_MAPPING)
_WITH_ATTRIBUTES = (Category.PLAIN, Category.CLASS)
_CLASS_DICT = vars(type)["__dict__"]
_BY_KEY = frozenset(
    {"pop", "setdefault", "move_to_end", "add", "discard", "remove", "get", "__contains__"}
    | {"__getitem__", "__setitem__", "__delitem__"}
)
_NESTED_FIELD = re.compile(r"\{[^{}:!.\[]*[.\[][^{}:!.\[]*[.\[]")
"""A field of a format that takes two steps or more, such as ``{0.target.name}``."""


class _Setting(NamedTuple):
    name: Name
    look: Callable[[], object]
    asking: int = 0
    """A call with no more than this many arguments only reads the setting."""


_C_LIBRARY = Name("the state of the C library", "libc.so.6")
_DEPTH = _Setting(Name("the recursion limit", "sys"), sys.getrecursionlimit)
_DIGITS = _Setting(Name("the limit on an integer's digits", "sys"), sys.get_int_max_str_digits)
_SETTINGS: dict[object, _Setting] = {
    sys.getrecursionlimit: _DEPTH,
    sys.setrecursionlimit: _DEPTH,
    sys.get_int_max_str_digits: _DIGITS,
    sys.set_int_max_str_digits: _DIGITS,
    _locale.setlocale: _Setting(
        Name("the locale", "locale"), partial(_locale.setlocale, _locale.LC_ALL), 1
    ),
}


class Calls:
    def __init__(self, log: Log, names: naming.Naming) -> None:
        self._log, self._naming, self.locks = log, names, Locks(log, names)
        self._cached_results: dict[int, int] = {}
        self._registered: dict[str, int] = {}
        self._c_calls = itertools.count()
        self._getenv = ctypes.PyDLL(None).getenv
        self._getenv.restype = ctypes.c_char_p

    def of_attribute(self, owner: Any, attribute: str) -> Watch | None:
        if (kind := category_of(owner)) == Category.MODULE:
            return self.of_global(values.namespace_of(owner), attribute)
        if kind == Category.BUFFER:
            return self.of_contents([owner])
        watch, is_opaque = self._of_slot(owner, attribute), kind == Category.OPAQUE
        return Several([watch, OfBox(self._log, self._naming, owner)]) if is_opaque else watch

    def _of_slot(self, owner: Any, attribute: str) -> OfSlot:
        heirs = [*_subclasses(owner)][1:] if category_of(owner) == Category.CLASS else []
        look = partial(values.attribute_of, owner, attribute)
        name = partial(self._naming.of_attribute, owner, attribute)
        slot = self._log, self._naming, owner, attribute, look, name
        return OfSlot(*slot, heirs=heirs, is_a_variable=True)

    def of_global(self, namespace: dict[str, Any], key: str) -> Watch:
        look = partial(values.item_of, namespace, key)
        name = partial(self._naming.of_item, namespace, key)
        return OfSlot(self._log, self._naming, namespace, key, look, name, is_a_variable=True)

    def of_item(self, container: Any, key: Any, is_a_store: bool = True) -> Watch | None:
        if category_of(container) not in _MAPPINGS:
            if type(key) is int and (table := self._log.location(container)):
                self._log.mark(table, key)
            return self.of_contents([container])
        if (location := self._location_of_item(container, key)) is None:
            return None
        if not is_a_store:
            self._log.read(location)
        look = partial(values.item_of, container, key)
        name = partial(self._naming.of_item, container, key)
        return OfSlot(self._log, self._naming, container, key, look, name, is_a_store=is_a_store)

    def _location_of_item(self, container: Any, key: Any) -> int | None:
        try:
            return self._log.location(container, key_of(key))
        except Exception:  # the key has no hash, and the instruction will raise the same
            return None

    def of_contents(
        self,
        operands: Sequence[Any],
        least: Category = Category.MAPPING,
        of_the_rest: Category = Category.BUFFER,
    ) -> Watch:
        """Watch the shared operands that may change, and log a read of the other containers.

        One may change if its category is ``least`` or above. After the first, it must also reach
        ``of_the_rest``.
        """
        watches: list[Watch] = []
        for number, each in enumerate(map(_behind_a_view, operands)):
            kind = category_of(each)
            watches += (OfBox(self._log, self._naming, one) for one in self._inner_iterators(each))
            if kind >= Category.MAPPING and (location := self._log.location(each)):
                if kind < (max(least, of_the_rest) if number else least):
                    self._log.read(location)
                else:
                    watch = OfMapping if kind in _MAPPINGS else OfBox
                    watches.append(watch(self._log, self._naming, each))
        return watches[0] if len(watches) == 1 else Several(watches)

    def _inner_iterators(self, value: Any, layers: int = LAYERS) -> Iterator[Any]:
        """The shared iterators that advance with this one, as the arguments of a ``zip`` do."""
        kind = category_of(value)
        if layers and (kind == Category.ITERATOR or (kind == Category.TUPLE and layers < LAYERS)):
            for each in gc.get_referents(value):
                if category_of(each) == Category.ITERATOR and self._log.location(each):
                    yield each
                yield from self._inner_iterators(each, layers - 1)

    def of_call(self, frame: types.FrameType, function: Any, arguments: list[Any]) -> Watch | None:
        if isinstance(function, functools.partial):
            self._log.read(self._log.location(function.keywords))
        function, arguments = _unwrapped(function, arguments)
        log, kind = self._log, category_of(function)
        if kind == Category.FUNCTION:
            return None
        if isinstance(function, kinds.LRU_CACHE):
            return self._of_cache(function, arguments)
        effect = kinds.effect(function)
        log.read_inside(arguments, reach := kinds.reach(function))
        if effect == Effect.MAY_CHANGE_A_SETTING:
            return Several([self._of_settings(function), self._of_any(arguments, reach)])
        if effect == Effect.MAKES_A_CLASS:
            return Afterwards(self._note_subclass)
        if effect == Effect.SPECIAL:
            return self._of_special(function, arguments)
        is_named = kind in (Category.BUILTIN, Category.DESCRIPTOR)
        if kind == Category.BUILTIN and not isinstance(function.__self__, types.ModuleType | None):
            arguments = [function.__self__, *arguments]
        if effect == Effect.IGNORES or not arguments:
            return None
        (first, *rest), name = arguments, function.__name__ if is_named else ""
        if effect == Effect.FORMATS and isinstance(first, str) and _NESTED_FIELD.search(first):
            log.read_inside(rest, Reach.EVERYTHING)
        if effect == Effect.GETS_ATTRIBUTE and rest and type(rest[0]) is str:
            log.read_attribute(first, key_of(rest[0]))
        if log.location(first):
            if category_of(first) == Category.LOCK:
                return self.locks.operate(frame, first, name, rest)
            if name == "vars" and effect == Effect.CHANGES_OBJECT:
                return self.of_namespace(first)
            if effect == Effect.CHANGES_OBJECT:
                return self.of_attribute(first, rest[0]) if rest and type(rest[0]) is str else None
            if category_of(first) in _MAPPINGS and name in _BY_KEY and rest:
                if name == "move_to_end":  # which changes the order, and no item
                    log.write_a_part(log.location(first), 0, 0, 1, self._naming.of_object(first))
                return self.of_item(first, rest[0], is_a_store=name == "__setitem__")
        if effect != Effect.MAY_CHANGE:
            return self.of_contents(arguments, Category.ITERATOR)
        return self._of_any(arguments, reach)

    def _of_any(self, arguments: list[Any], reach: Reach) -> Watch:
        """Watch the arguments of a native function about which nothing is known."""
        if reach < Reach.ATTRIBUTES:
            return self.of_contents(arguments)
        shared = [each for each in arguments if self._log.location(each)]
        owners = (each for each in shared if category_of(each) in _WITH_ATTRIBUTES)
        watches = [OfAttributes(each, self._of_slot) for each in owners]
        files = map(self._of_file, _files_among(shared))
        return Several(
            [self.of_contents(arguments, of_the_rest=Category.MAPPING), *watches, *files]
        )

    def _of_file(self, file: Any) -> Watch:
        """Any use of a file depends on its being open, and may close it."""
        self._log.read_attribute(file, key_of("closed"))
        look = partial(values.attribute_of, file, "closed")
        name = partial(self._naming.of_object, file)
        return OfSlot(self._log, self._naming, file, "closed", look, name, is_a_store=False)

    def _of_settings(self, function: Any) -> Watch:
        if category_of(function) != Category.BUILTIN:
            return OfProcess(self._log, "=libc", self._c_calls.__next__, _C_LIBRARY)
        module = function.__module__.lstrip("_")
        name = Name(f"the settings of {module}", module)
        look = partial(module_state.settings, function.__self__)
        return OfSettings(self._log, f"={name.symbol}", look, name)

    def _of_cache(self, cache: Any, arguments: list[Any]) -> Watch | None:
        entry, results = self._location_of_item(cache, tuple(arguments)), self._cached_results
        return OfCache(self._log, self._naming, cache, entry, results) if entry else None

    def of_namespace(self, owner: Any) -> Watch:
        """Note a use of ``owner.__dict__``, whose items then share the attributes' locations."""
        if (kind := category_of(owner)) == Category.CLASS:
            self._log.alias(gc.get_referents(_CLASS_DICT.__get__(owner))[0], owner)
        elif kind != Category.MODULE:
            self._log.alias(values.namespace_of(owner), owner)
        return Watch()

    def of_new_namespace(self, owner: Any, namespace: Any) -> Watch | None:
        """Note ``owner.__dict__ = namespace``, by which many objects can share their attributes."""
        if self._log.location(owner):
            return self.of_attribute(owner, "__dict__")
        self._log.alias(owner, namespace)
        return None

    def _note_subclass(self, made: Any) -> None:
        """A new class can be reached through ``__subclasses__`` of its bases, with no store."""
        for base in made.__bases__ if isinstance(made, type) else ():
            if base is not object and (
                listed := self._log.location(base, key_of("__subclasses__"))
            ):
                name = self._naming.of_attribute(base, "__subclasses__")
                self._log.write_a_part(listed, 0, 0, values.fingerprint(made), name)
                self._log.share([made], base)

    def _of_special(self, function: Any, arguments: list[Any]) -> Watch | None:
        log = self._log
        if function is print:
            log.read(log.location(vars(sys), key_of("stdout")))
            streams = [each for each in (sys.stdout, *arguments) if _is_a_stream(each)]
            return Several([self.of_contents([each]) for each in streams])
        if function is warnings.warn:
            log.read(log.location(vars(warnings), key_of("filters")))
            return self.of_contents([warnings.filters], Category.ITERATOR)
        if setting := _SETTINGS.get(function):
            log.read(location := log.of_the_process(part := f"={setting.name.symbol}"))
            log.doubt(location, is_used_unseen=True)
            return (
                OfProcess(log, part, setting.look, setting.name)
                if arguments[setting.asking :]
                else None
            )
        if kinds.keeps_a_registry(function):
            return self._of_registry(function, arguments)
        if function in (os.chdir, os.fchdir):
            return OfProcess(log, "=", _directory, naming.DIRECTORY)
        if function not in (os.putenv, os.unsetenv):  # settrace, in_dll, or an untraced thread
            log.escape()
        elif arguments and isinstance(arguments[0], str | bytes):
            name = os.fsencode(arguments[0])
            return OfProcess(log, name, partial(self._getenv, name), naming.of_variable(name))
        return None

    def _of_registry(self, function: Any, arguments: list[Any]) -> Watch | None:
        """A named entry may be replaced, and any code may use it. Others are only ever added."""
        if not (arguments and type(arguments[0]) is str):
            return None
        module, log = function.__module__.lstrip("_"), self._log
        name = Name(f"the entry {arguments[0]!r} in the registry of {module}", module)
        log.doubt(log.of_the_process(part := f"={name.symbol}"), is_used_unseen=True)
        watch = OfProcess(log, part, partial(self._registered.get, part), name)
        self._registered[part] = values.fingerprint(tuple(arguments))
        return watch


def _unwrapped(function: Any, arguments: list[Any]) -> tuple[Any, list[Any]]:
    """Unwrap bound methods and partials. Returns the underlying function and its arguments."""
    while True:
        if isinstance(function, types.MethodType):
            function, arguments = function.__func__, [function.__self__, *arguments]
        elif isinstance(function, types.MethodWrapperType):
            unbound = vars(function.__objclass__)[function.__name__]
            function, arguments = unbound, [function.__self__, *arguments]
        elif isinstance(function, functools.partial):
            function, arguments = function.func, [*function.args, *arguments]
        elif function is operator.call and arguments:
            function, *arguments = arguments
        else:
            return function, arguments


def _behind_a_view(value: Any) -> Any:
    """The object that owns the memory of a ``memoryview``, or of a ctypes object's field."""
    with suppress(ValueError):  # the memoryview has been released
        value = value.obj if type(value) is memoryview else value
    base = values.attribute_of(value, "_b_base_") if category_of(value) == Category.BUFFER else None
    return _behind_a_view(base) if category_of(base) == Category.BUFFER else value


def _subclasses(class_: type) -> Iterator[type]:
    yield class_
    subclasses: list[type] = type.__subclasses__(class_)
    for each in subclasses:
        yield from _subclasses(each)


def _files_among(objects: Sequence[Any]) -> Iterator[Any]:
    """The files, with the native ones that they wrap, such as a text file's ``buffer``."""
    for each in (each for each in objects if issubclass(type(each), _io._IOBase)):
        yield each
        if kinds.native_base(type(each)) is type(each):
            yield from _files_among(gc.get_referents(each))


def _is_a_stream(value: Any) -> bool:
    return category_of(value) in (Category.BOX, Category.OPAQUE) and hasattr(type(value), "write")


def _directory() -> str | None:
    with suppress(OSError):
        return os.getcwd()  # noqa: PTH109 - pathlib would run traced code of its own
    return None
