"""The numbers and structures of the agent's ``python.h`` and ``python_*.c``."""

import struct
from ctypes import Structure, c_uint64, c_void_p, py_object
from enum import IntEnum, auto

IN_PYTHON = 1 << 62
LASTING = 1 << 62
"""Set in the locations of objects that the compiler had once it was loaded."""
INDEX_BITS = 20
"""An instruction's number is ``IN_PYTHON | key << INDEX_BITS | index``, with its code's key."""
WHOLE, LIFE = 1 << 32, (1 << 32) + 1
"""Special keys: WHOLE stands for all of an object's contents, and LIFE for whether it is alive."""
LAYERS = 4
"""How many nested iterators and views are followed to reach a container."""
HEADER, ENTRY = struct.Struct("<QII"), struct.Struct("<BBHI")

FUNCTIONS = (
    "PyEval_SetTrace",
    "PyFrame_GetCode",
    "PyFrame_GetGlobals",
    "PyFrame_GetLasti",
    "Py_IncRef",
    "Py_DecRef",
    "PyObject_SetAttr",
    "PyObject_CallMethod",
    "PyLong_AsUnsignedLongLongMask",
    "PyObject_Hash",
    "PyErr_Clear",
    "PyErr_Print",
    "PyType_GetSlot",
    "PyObject_IS_GC",
    "PyModule_GetDict",
    "PyMethod_Function",
    "PyCFunction_GetSelf",
    "PyObject_GenericGetDict",
    "PyCFunction_GetFunction",
    "PyObject_GetBuffer",
    "PyBuffer_Release",
    "PyEval_SaveThread",
    "PyEval_RestoreThread",
)


class Interpreter(Structure):
    _fields_ = (
        ("functions", c_void_p * len(FUNCTIONS)),
        ("objects", py_object * 7),
        *((name, c_uint64) for name in ("type_at", "frame_at", "slots_at", "has_gil", "is_over")),
    )


class Request(IntEnum):
    READ = 12
    WRITE = auto()
    ADD = auto()
    WANT = auto()
    OPERATION = auto()
    ESCAPE = 18
    DOUBT = auto()
    MARK = auto()


class Role(IntEnum):
    COMPILER = 0
    LIBRARY = auto()
    """The standard library, whose accesses are attributed to the code that called it."""
    UNSEEN = auto()
    SEALED = auto()
    """Not traced, and neither is any code of the standard library that it calls."""


class Action(IntEnum):
    NONE = 0
    LOOP = auto()
    GET_GLOBAL = auto()
    GET_BUILTIN = auto()
    SET_GLOBAL = auto()
    SET_NAME = auto()
    """In a module's code. That stores a global, unless ``exec`` was given separate locals."""
    GET_ATTRIBUTE = auto()
    SET_ATTRIBUTE = auto()
    GET_NAMESPACE = auto()
    SET_NAMESPACE = auto()
    GET_CELL = auto()
    SET_CELL = auto()
    GET_ITEM = auto()
    FIND_ITEM = auto()
    SET_ITEM = auto()
    USE = auto()
    """The instruction reads the contents of its operands."""
    INSPECT = auto()
    """Like USE, but it also reads the containers inside its operands, as ``==`` does."""
    MATCH = auto()
    """A class pattern, which reads attributes that the instruction does not name."""
    CHANGE = auto()
    """Like USE, but the first operand's contents may also change."""
    ENTER = auto()
    INVOKE = auto()
    INVOKE_SPREAD = auto()
    IMPORT = auto()


class Category(IntEnum):
    """What can change in an object. The order matters: from MAPPING on, its contents can."""

    ATOM = 1
    """Nothing in it is shared state: it never changes, or each thread has its own."""
    PLAIN = auto()
    """It has attributes and nothing else."""
    TUPLE = auto()
    MODULE = auto()
    CLASS = auto()
    FUNCTION = auto()
    METHOD = auto()
    BUILTIN = auto()
    DESCRIPTOR = auto()
    VIEW = auto()
    WEAK = auto()
    LOCK = auto()
    MAPPING = auto()
    """A dict or a set, in which each key is a location."""
    FILLING_MAPPING = auto()
    BOX = auto()
    """Its contents are one location, as a list's are."""
    OPAQUE = auto()
    """Like BOX, for an unknown native type. Setting an attribute may change its contents."""
    BUFFER = auto()
    ITERATOR = auto()
    GENERATOR = auto()


class Effect(IntEnum):
    """What a native function does to its arguments, of which ``self`` is the first."""

    IGNORES = 1
    READS = auto()
    LOOKS_UP = auto()
    GETS_ATTRIBUTE = auto()
    CHANGES_OBJECT = auto()
    MAY_CHANGE = auto()
    MAKES_A_CLASS = auto()
    SPECIAL = auto()
    MAY_CHANGE_A_SETTING = auto()
    """Like MAY_CHANGE, and it may also change a setting; see ``module_state``."""
    FORMATS = auto()
    """It is ``str.format`` or ``format_map``, whose text says how far it reads."""


class Reach(IntEnum):
    """How far into its arguments a native function may read."""

    OPERANDS = 1
    PAIRS = auto()
    """Also the containers in a sequence, as ``dict`` reads its pairs."""
    CONTAINERS = auto()
    """Also the containers inside them, to any depth."""
    ATTRIBUTES = auto()
    """Also the attributes of the objects that it meets there."""
    EVERYTHING = auto()
    """Also whatever those attributes lead to."""
