"""Fingerprints: one number for a value, or for the contents of an object.

Equal numbers and strings get equal fingerprints. Those fit in 32 bits, so that the search treats
them as settings and not as pointers. Other objects count by identity, except that short tuples
count by their items. Taking a fingerprint never runs the compiler's code.
"""

import collections
import ctypes
import gc
import io
import types
from contextlib import suppress
from typing import Any

from ptxstress.sensors.python.kinds import LRU_CACHE, category_of, native_base
from ptxstress.sensors.python.wire import Category

ABSENT = object()
_WORDS, _LARGE = 1 << 31, 1 << 63
_FALSE = _WORDS - 2
"""The fingerprint of False. That of True is next, and those of whole numbers are below."""
_SHORT = 32
_NATIVE_FIELDS = (types.MemberDescriptorType, types.GetSetDescriptorType)


def fingerprint(value: Any) -> int:
    kind = type(value)
    if value is None or value is ABSENT:
        return 0 if value is None else _WORDS
    if kind is bool or (kind is int and 0 <= value < _FALSE - 1):
        return int(value) + (_FALSE if kind is bool else 1)
    if kind in (int, float):  # their own hashes often agree, as those of -1 and -2 do
        return _hashed((hex(value) if kind is int else value.hex(), kind.__name__))
    if kind in (str, bytes):
        return _hashed((value, kind.__name__))
    return _of_items(value) if kind is tuple and 0 < len(value) <= _SHORT else _LARGE | id(value)


def as_number(found: int) -> int | None:
    """The whole number that has this fingerprint, if it is one."""
    return found - (1 if found < _FALSE else _FALSE) if 0 < found < _WORDS else None


def _hashed(value: object) -> int:
    return _WORDS + 1 + hash(value) % (_WORDS - 1)


def _of_items(items: Any) -> int:
    if len(items) > _SHORT:
        return _LARGE | hash(tuple(map(id, items))) % _LARGE
    parts = tuple(map(fingerprint, items))
    if not parts:
        return 0
    return _hashed(parts) if max(parts) < _LARGE else _LARGE | hash(parts) % _LARGE


def of_contents(box: Any) -> int:
    """The fingerprint of the contents of an object that is one location, such as a list."""
    base = native_base(type(box))
    if base in (list, collections.deque):
        return _of_items(tuple(base.__iter__(box)))
    if base is LRU_CACHE:
        return fingerprint(box.cache_info().currsize)
    with suppress(ValueError):  # it is closed, so use its raw bytes below
        if base in (io.StringIO, io.BytesIO):
            return _of_items((base.getvalue(box), base.tell(box)))
        if category_of(box) == Category.BUFFER:
            return _hashed(memoryview(box).tobytes())
    fields = ctypes.string_at(id(box), base.__basicsize__)[object.__basicsize__ :]
    return _LARGE | hash((fields, *map(id, gc.get_referents(box)))) % _LARGE


def namespace_of(owner: Any) -> Any:
    """An object's own ``__dict__``, or an empty dict if it has none."""
    try:
        return object.__getattribute__(owner, "__dict__")
    except AttributeError:
        return {}


def attribute_of(owner: Any, name: str) -> Any:
    """The stored value of an attribute, or ABSENT. A property is not called, so it is ABSENT."""
    for base in type(owner).__mro__:
        field = vars(base).get(name)
        if isinstance(field, _NATIVE_FIELDS):
            try:
                return field.__get__(owner)
            except (AttributeError, ValueError):
                return ABSENT
    return namespace_of(owner).get(name, ABSENT)


def of_attributes(owner: Any) -> dict[str, int]:
    """The fingerprint of each attribute that an object has in its ``__dict__`` or its slots."""
    found = {name: fingerprint(value) for name, value in namespace_of(owner).items()}
    for base in (each for each in type(owner).__mro__ if "__slots__" in vars(each)):
        slots = (
            name for name, its in vars(base).items() if type(its) is types.MemberDescriptorType
        )
        found |= {name: fingerprint(attribute_of(owner, name)) for name in slots}
    return {name: value for name, value in found.items() if type(name) is str}


def item_of(mapping: Any, key: Any) -> Any:
    if issubclass(type(mapping), set):
        return set.__contains__(mapping, key) or ABSENT
    return dict.get(mapping, key, ABSENT)


def items_of(mapping: Any) -> dict[Any, Any]:
    if issubclass(type(mapping), set):
        return dict.fromkeys(set.__iter__(mapping), True)
    return dict(dict.items(mapping))
