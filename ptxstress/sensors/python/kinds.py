"""Sorts types by what can change in their objects, and native functions by what they do to them.

Nothing here has to be complete. An unknown type is compared byte by byte around each call of one of
its methods, and an unknown function may change its first argument and the attributes of any.
"""

import _ctypes
import _locale
import _thread
import array
import builtins
import collections
import contextvars
import ctypes
import functools
import gc
import io
import mmap
import operator
import os
import re
import sys
import types
import warnings
import weakref
from collections.abc import Iterator, MappingView
from typing import Any

from ptxstress.sensors.python.module_state import has_settings
from ptxstress.sensors.python.wire import Category, Effect, Reach

LRU_CACHE = type(functools.cache(len))
_MANAGED_BUFFER = type(gc.get_referents(memoryview(b""))[0])
_load_once = functools.cache(ctypes.CDLL)
_IMMUTABLE_TYPE = 1 << 8
_ATOMS = (int, float, complex, str, bytes, range, slice, types.NoneType, types.CodeType, re.Pattern)

_CATEGORIES: tuple[tuple[Category, tuple[type, ...]], ...] = (
    (Category.ATOM, (contextvars.ContextVar, contextvars.Context)),
    (Category.ATOM, (types.FrameType, types.TracebackType)),
    (Category.MODULE, (types.ModuleType,)),
    (Category.CLASS, (type,)),
    (Category.FUNCTION, (types.FunctionType,)),
    (Category.METHOD, (types.MethodType,)),
    (Category.BUILTIN, (types.BuiltinFunctionType,)),
    (Category.DESCRIPTOR, (types.MethodDescriptorType, types.WrapperDescriptorType)),
    (Category.LOCK, (_thread.LockType, _thread.RLock)),
    (Category.TUPLE, (tuple,)),
    (Category.FILLING_MAPPING, (collections.defaultdict,)),
    (Category.MAPPING, (dict, set)),
    (Category.BOX, (list, collections.deque, io.StringIO, io.BytesIO, LRU_CACHE)),
    (Category.BUFFER, (bytearray, array.array, mmap.mmap, ctypes.Array, ctypes.Structure)),
    (Category.BUFFER, (ctypes.Union, ctypes._SimpleCData)),
    (Category.GENERATOR, (types.GeneratorType, types.CoroutineType)),
    (Category.VIEW, (types.MappingProxyType, memoryview, _MANAGED_BUFFER, types.SimpleNamespace)),
    (Category.VIEW, (super,)),
    (Category.WEAK, (weakref.ref, *weakref.ProxyTypes)),
    (Category.PLAIN, (*_ATOMS, frozenset, type(iter(())), io.IOBase, BaseException)),
    (Category.PLAIN, (types.CellType, property)),
)

_IGNORING = (isinstance, issubclass, id, callable, super, weakref.ref, functools.partial)
_READING = frozenset(
    {
        *("len", "iter", "sorted", "any", "all", "min", "max", "sum", "repr", "format", "join"),
        *("items", "keys", "values", "copy", "index", "count", "getvalue", "union", "issubset"),
        *("issuperset", "isdisjoint", "intersection", "difference", "__iter__", "__len__"),
    }
)
_SPECIAL = (
    *(os.putenv, os.unsetenv, os.chdir, os.fchdir, print, warnings.warn, operator.call),
    *(
        sys.settrace,
        _thread.start_new_thread,
        sys.getrecursionlimit,
        sys.setrecursionlimit,
        sys.get_int_max_str_digits,
        sys.set_int_max_str_digits,
        _locale.setlocale,
    ),
)
"""Functions that touch state which is not among their arguments."""
_CONTAINERS = (list, tuple, dict, set, frozenset, collections.deque)
_OF_METHODS = {
    **dict.fromkeys(("index", "count", "remove", "__contains__", "__repr__"), Reach.CONTAINERS),
    **dict.fromkeys(("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"), Reach.CONTAINERS),
    **dict.fromkeys(("update", "__init__"), Reach.PAIRS),
    "sort": Reach.ATTRIBUTES,
}
"""The reach of those methods of a container that look inside its items, or call a key on them."""
_SHALLOW = (len, iter, next, hash, bool, enumerate, zip, reversed, object.__new__, object.__init__)
_known: dict[int, tuple[Category, type]] = {}


def native_base(kind: type) -> type:
    """The first class in a type's MRO that is not written in Python."""
    return next(each for each in kind.__mro__ if _is_native(each))


def _is_native(kind: type) -> bool:
    methods = (types.WrapperDescriptorType, types.MethodDescriptorType)
    own = (m for m in vars(kind).values() if isinstance(m, methods) and m.__objclass__ is kind)
    return bool(kind.__flags__ & _IMMUTABLE_TYPE) or any(own)


def category_of(value: object) -> Category:
    """A value's category. It is cached by the type's id, since a metaclass may define a hash."""
    if id(kind := type(value)) not in _known:
        _known[id(kind)] = category(kind), kind
    return _known[id(kind)][0]


def category(kind: type) -> Category:
    base = native_base(kind)
    if kind in _ATOMS or kind is _thread._local:
        return Category.ATOM
    if base in (object, _thread._local):  # all threads share the latter's slots and class
        return Category.PLAIN
    for found, bases in _CATEGORIES:
        if issubclass(base, bases):
            return found
    if issubclass(base, Iterator):
        return Category.ITERATOR
    return Category.VIEW if issubclass(base, MappingView) else Category.OPAQUE


def effect(function: Any) -> Effect:
    """What calling a native function does to its arguments. The agent caches the answer, so it must
    be the same for all bound copies of a method, and all callable objects of one type."""
    kind = category_of(function)
    if any(function is each for each in _IGNORING):
        return Effect.IGNORES
    if function is builtins.__build_class__ or (
        kind == Category.CLASS and issubclass(function, type)
    ):
        return Effect.MAKES_A_CLASS
    if kind == Category.CLASS:
        is_plain = category(function) == Category.PLAIN and native_base(function) is object
        return Effect.IGNORES if is_plain else Effect.READS
    wrappers = (LRU_CACHE, functools.partial, types.MethodWrapperType)
    if isinstance(function, wrappers) or any(function is each for each in _SPECIAL):
        return Effect.SPECIAL
    if is_the_c_librarys(function):
        return Effect.MAY_CHANGE_A_SETTING
    if kind not in (Category.BUILTIN, Category.DESCRIPTOR):
        return Effect.IGNORES if native_base(type(function)) is object else Effect.MAY_CHANGE
    name, owner = function.__name__, owner_of(function)
    if keeps_a_registry(function) or name == "in_dll":
        return Effect.SPECIAL
    if has_settings(function):
        return Effect.MAY_CHANGE_A_SETTING
    if name == "__new__":
        return Effect.READS
    if owner is builtins or kind == Category.DESCRIPTOR:
        if name in ("getattr", "hasattr", "__getattribute__"):
            return Effect.GETS_ATTRIBUTE
        if name in ("setattr", "delattr", "__setattr__", "__delattr__", "vars"):
            return Effect.CHANGES_OBJECT
    if owner in (dict, set) and name in ("get", "__contains__"):
        return Effect.LOOKS_UP
    if owner in (str, bytes):
        return Effect.FORMATS if name.startswith("format") else Effect.READS
    is_built_in = owner is builtins or getattr(owner, "__module__", "") in ("builtins", "_io")
    return Effect.READS if is_built_in and name in _READING else Effect.MAY_CHANGE


def is_the_c_librarys(function: Any) -> bool:
    """Whether it is a function such as ``srand``, called through ctypes. What the C library does
    for Python is not traced, so each such call is taken to change its state."""
    is_foreign = isinstance(function, _ctypes.CFuncPtr)
    name = getattr(function, "__name__", None) if is_foreign else None
    return isinstance(name, str) and hasattr(_load_once("libc.so.6"), name)


def keeps_a_registry(function: Any) -> bool:
    """Whether it is a function of Python's own, such as ``codecs.register_error``, that changes a
    table inside the interpreter. Other libraries keep theirs in memory that is traced."""
    is_built_in = category_of(function) == Category.BUILTIN
    is_pythons = is_built_in and function.__module__ in sys.stdlib_module_names
    return is_pythons and function.__name__.startswith(("register", "unregister"))


def reach(function: Any) -> Reach:
    """How far a native function may read into its arguments. It is cached like ``effect``.

    Too long a reach only costs schedules, so it is short only for functions that are known.
    """
    kind = category_of(function)
    is_named = kind in (Category.BUILTIN, Category.DESCRIPTOR)
    if any(function is each for each in _SHALLOW):
        return Reach.OPERANDS
    general = Effect.READS, Effect.MAY_CHANGE, Effect.MAY_CHANGE_A_SETTING, Effect.FORMATS
    if isinstance(function, operator.attrgetter):  # its name may have dots
        return Reach.EVERYTHING
    if effect(function) not in general and function is not print:
        return Reach.OPERANDS
    if is_named:
        owner = owner_of(function)
    else:
        owner = native_base(function if kind == Category.CLASS else type(function))
    if isinstance(owner, type) and issubclass(owner, (*_CONTAINERS, BaseException)):
        usual = Reach.PAIRS if issubclass(owner, dict) else Reach.OPERANDS
        return _OF_METHODS.get(function.__name__, Reach.OPERANDS) if is_named else usual
    module = getattr(function, "__module__", None) if is_named else None
    module = module or getattr(owner, "__module__", None) or owner.__name__
    if module == "_abc":
        return Reach.OPERANDS
    is_standard = module.partition(".")[0] in sys.stdlib_module_names
    return Reach.ATTRIBUTES if is_standard and module != "_pickle" else Reach.EVERYTHING


def owner_of(function: Any) -> Any:
    """The module of a native function, or the native class of a method."""
    if category_of(function) == Category.DESCRIPTOR:
        return function.__objclass__
    bound = function.__self__
    return bound if isinstance(bound, types.ModuleType) else native_base(type(bound))
