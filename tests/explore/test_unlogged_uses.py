"""Races on Python's state in which one side neither loads nor stores it in the usual way."""

import pytest

from tests.support import native
from tests.support.searches import assert_cleared, racy

FAILED_DELETE = """
import contextlib
overrides, lock = {}, threading.Lock()
def compile(job):
    if job == b"3":
        with lock:
            overrides["level"] = 9
            work()
            return _ptx(3, overrides.pop("level", 2))
    with lock if IS_FIXED else contextlib.nullcontext(), contextlib.suppress(KeyError):
        del overrides["level"]
    return _ptx(int(job))
"""
DOUBLE_MISS = """
import functools
signatures, canonical = {}, {}
class Type:
    def __init__(self, bits): self.bits = bits
@functools.cache
def interned(bits):
    return canonical.setdefault(bits, Type(bits)) if IS_FIXED else Type(bits)
def compile(job):
    # Two misses at once make two objects. Only job 3 keeps one, and only job 4 compares them.
    own = interned(min(int(job), 3))
    kept = signatures.setdefault("dot", interned(3)) if int(job) >= 3 else own
    return _ptx(int(job), int(job == b"4" and kept is not own))
"""
WORKSPACE = """
import contextlib, ctypes
library, lock = ctypes.CDLL({path!r}), threading.Lock()
workspace = ctypes.create_string_buffer({size})
library.keep(workspace)
def compile(job):
    with lock if IS_FIXED else contextlib.nullcontext():
        return _ptx(int(job), library.lower(int(job)))
"""
LIBRARY = """
static volatile int *workspace;
void keep(int *given) { workspace = given; }
int lower(int number) {
    workspace[1] = number;
    int seen = workspace[1];
    return workspace[1] = 0, seen;
}
"""
SOURCES = {"toy.overrides": FAILED_DELETE, "toy.interned": DOUBLE_MISS}


@pytest.mark.parametrize("symbol", SOURCES)
def test_the_state_is_named(locate_source, no_cross_check, symbol):
    assert [*racy(locate_source(SOURCES[symbol]))] == [symbol]


@pytest.mark.slow
@pytest.mark.parametrize("symbol", SOURCES)
def test_its_mended_twin_is_cleared(locate_source, no_cross_check, symbol):
    assert_cleared(locate_source(SOURCES[symbol], is_fixed=True))


@pytest.fixture(params=[64, pytest.param(1 << 20, marks=pytest.mark.slow)])
def with_a_workspace(request, tmp_path):
    """Python keeps a small buffer among its objects, and a large one in a block of its own."""
    path = native.build(tmp_path / "lower.so", LIBRARY, ["-shared", "-fPIC"])
    return WORKSPACE.format(path=str(path), size=request.param)


def test_native_code_races_in_a_buffer_of_pythons(locate_source, no_cross_check, with_a_workspace):
    [state] = racy(locate_source(with_a_workspace)).values()
    assert "lower" in state.accessors


def test_the_buffer_is_cleared_under_a_lock(locate_source, no_cross_check, with_a_workspace):
    assert_cleared(locate_source(with_a_workspace, is_fixed=True))


GROWING = """
import contextlib, ctypes
library, lock, workspace = ctypes.CDLL({path!r}), threading.Lock(), bytearray()
def compile(job):
    with lock:
        if not workspace:
            workspace.extend(bytes(64))
            library.keep(ctypes.byref(ctypes.c_char.from_buffer(workspace)))
    return _ptx(int(job), library.lower(int(job)))
"""
MAPPING = """
import mmap, sys
file = open(sys.executable, "rb")
def compile(job):
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return _ptx(int(job), data[0])
"""


@pytest.mark.slow
def test_a_buffer_is_still_watched_once_it_has_grown(locate_source, no_cross_check, tmp_path):
    path = native.build(tmp_path / "lower.so", LIBRARY, ["-shared", "-fPIC"])
    states = racy(locate_source(GROWING.format(path=str(path))))
    assert "an object reached from workspace" in states  # some runs also list it without a name
    assert {state.accessors for state in states.values()} == {("lower",)}


def test_closing_ones_own_copy_of_a_shared_descriptor_is_harmless(locate_source, no_cross_check):
    assert_cleared(locate_source(MAPPING))


IN_DLL = """
import ctypes
def compile(job):
    return _ptx(int(job), ctypes.c_int.in_dll(ctypes.CDLL(None), "opterr").value)
"""


@pytest.mark.slow
def test_a_variable_that_is_looked_up_with_in_dll_is_unwatched(locate_source, no_cross_check):
    assert [each.what for each in locate_source(IN_DLL).unwatched] == ["some Python code"]
