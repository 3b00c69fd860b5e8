"""The memory in which one of Python's own extension modules keeps its settings.

``csv.field_size_limit`` is such a setting. No attribute holds it, and the machine code of Python's
own modules is not traced. So that memory is compared around each call of the module's functions.
"""

import ctypes
import gc
import sys
from collections.abc import Sequence
from ctypes import c_size_t, c_ssize_t, c_void_p, py_object
from types import BuiltinFunctionType, ModuleType
from typing import Any

_WORD = ctypes.sizeof(c_size_t)
_SIZE_AT = object.__basicsize__ + 5 * _WORD
"""The offset of ``m_size`` in a ``PyModuleDef``, which is part of the stable ABI."""
_definition_of, _state_of = (
    ctypes.PYFUNCTYPE(c_void_p, py_object)((name, ctypes.pythonapi))
    for name in ("PyModule_GetDef", "PyModule_GetState")
)


def has_settings(function: Any) -> bool:
    """Whether the function's module keeps anything but objects there. Most only keep their types.
    The number that ``_abc`` keeps only tells its caches that they are out of date."""
    module = function.__self__ if isinstance(function, BuiltinFunctionType) else None
    if not isinstance(module, ModuleType) or module.__name__ == "_abc":
        return False
    return module.__name__ in sys.stdlib_module_names and bool(_words(module))


def settings(module: ModuleType) -> str:
    """Zeros are left out, so that nothing changes when an object is made on its first use."""
    return str([(place, word) for place, word in _words(module).items() if word])


def _words(module: ModuleType) -> dict[int, int]:
    """The words of the module's state by their place, except those that point to its objects."""
    if not (state := _state_of(module)):
        return {}
    size = c_ssize_t.from_address(_definition_of(module) + _SIZE_AT).value
    words: Sequence[int] = (c_size_t * (size // _WORD)).from_address(state)[:]
    objects = set(map(id, gc.get_referents(module)))
    return {place: word for place, word in enumerate(words) if word not in objects}
