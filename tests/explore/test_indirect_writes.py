"""State that native code changes, with no instruction that names it. Only one module uses it."""

import pytest

from tests.support.marks import slow_but
from tests.support.searches import assert_cleared, racy

SOURCE = """
import contextlib, csv, ctypes, functools, io, operator, pickle
class Options:
    width = 0
    def __init__(self): self.level = 0
class Slotted:
    __slots__ = ("level",)
options, slotted, own = Options(), Slotted(), threading.local()
extension_sets = ctypes.PYFUNCTYPE(ctypes.c_int, *[ctypes.py_object] * 3)(
    ("PyObject_SetAttr", ctypes.pythonapi)
)
@functools.cache
def target(): return own.target
@functools.lru_cache(maxsize=1)
def latest(key): return own.target
scope, stream = {{}}, io.BytesIO()
libc = ctypes.CDLL("libc.so.6")
def mangle(number): return lambda error: (str(number), error.end)
lock = threading.Lock()
def compile(job):
    own.target = number = int(job)
    with lock if IS_FIXED else contextlib.nullcontext():
        {write}
        work()
        seen = {read}
    return _ptx(number, seen * (number == 7))
"""
WRITES = {
    "registered-module": (
        "import sys; sys.modules['kernel'] = number",
        "sys.modules['kernel']",
        "sys.modules",
    ),
    "descriptor": ("Slotted.level.__set__(slotted, number)", "slotted.level", "Slotted.level"),
    "extension": ("extension_sets(options, 'level', number)", "options.level", "Options.level"),
    "extension-on-a-class": (
        "extension_sets(Options, 'width', number)",
        "options.width",
        "Options.width",
    ),
    "method-caller": (
        "operator.methodcaller('__setattr__', 'level', number)(options)",
        "options.level",
        "Options.level",
    ),
    "locals-of-exec": ("exec('x = n', {'n': number}, scope)", "eval('x', {}, scope)", "toy.scope"),
    "second-argument": (
        "pickle.dump(number, stream)",
        "stream.getvalue()[-2]",
        "toy.stream",
    ),
    "c-library": ("libc.srand(number)", "libc.rand()", "the state of the C library"),
    "cleared-cache": ("target.cache_clear(); target()", "target()", "toy.target"),
    "evicting-cache": ("latest('flush'); latest('target')", "latest('target')", "toy.latest"),
    "error-handler": (
        "codecs.register_error('mangle', mangle(number))",
        "int('\\u03b1'.encode('ascii', 'mangle'))",
        "the entry 'mangle' in the registry of codecs",
    ),
    "dialect": (
        "csv.register_dialect('own', delimiter=chr(64 + number))",
        "ord(csv.get_dialect('own').delimiter)",
        "the entry 'own' in the registry of csv",
    ),
    "module-setting": (
        "csv.field_size_limit(100 + number)",
        "csv.field_size_limit()",
        "the settings of csv",
    ),
}
QUICK = ("descriptor", "evicting-cache")
CASES = slow_but(QUICK, WRITES)


@pytest.mark.parametrize("name", CASES)
def test_the_state_is_named(locate_source, no_cross_check, name):
    write, read, symbol = WRITES[name]
    assert [*racy(locate_source(SOURCE.format(write=write, read=read), jobs=10))] == [symbol]


@pytest.mark.parametrize("name", CASES)
def test_it_is_cleared_under_a_lock(locate_source, no_cross_check, name):
    write, read, _ = WRITES[name]
    assert_cleared(locate_source(SOURCE.format(write=write, read=read), is_fixed=True, jobs=10))


PURE_CACHE = """
import functools
@functools.lru_cache(maxsize=2)
def widths(number): return [8 * number]
def compile(job):
    return _ptx(*(widths(number)[0] for number in (int(job), 0, 5, int(job))))
"""


INTERNED = """
import functools
class Type:
    def __init__(self, name): self.name = name
@functools.cache
def scalar(name): return Type(name)
@functools.cache
def parameter_of(intrinsic): return scalar("f32")
def compile(job):
    argument, parameter = scalar("f32"), parameter_of("sqrt")
    is_same = argument.name == parameter.name if IS_FIXED else argument is parameter
    return _ptx(int(job), is_same * (int(job) == 9))
"""


def test_two_misses_that_make_two_objects_harm_a_later_compile(locate_source, no_cross_check):
    assert [*racy(locate_source(INTERNED, jobs=12))] == ["toy.scalar"]


@pytest.mark.slow
def test_two_such_objects_do_no_harm_if_they_are_compared_by_value(locate_source, no_cross_check):
    assert_cleared(locate_source(INTERNED, is_fixed=True, jobs=12))


def test_a_cache_of_a_pure_function_needs_no_lock(locate_source, no_cross_check):
    assert_cleared(locate_source(PURE_CACHE))


@pytest.mark.parametrize("base", ["0", "2**40", "sys.maxsize - 9"])
def test_a_module_setting_is_seen_whatever_its_value(locate_source, no_cross_check, base):
    source = f"import csv, sys; csv.field_size_limit({base})" + SOURCE.format(
        write=f"csv.field_size_limit({base} + number)", read=f"csv.field_size_limit() - ({base})"
    )
    assert [*racy(locate_source(source, jobs=10))] == ["the settings of csv"]
