"""Lists the program and libraries of this process, and gives each a role for the agent."""

import ctypes
import itertools
import mmap
import os
import struct
import sysconfig
from collections.abc import Iterable
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint16, c_void_p
from pathlib import Path
from typing import Any, Literal, NamedTuple

_SEGMENT = struct.Struct("<II8xQ16xQ8x")
_PT_LOAD, _PT_DYNAMIC = 1, 2
_AT_BASE = 7
_DT_NEEDED, _DT_STRTAB, _DT_SONAME = 1, 5, 14
_LANGUAGE_LIBRARIES = ("libstdc++.so", "libc++.so", "libc++abi.so", "libgcc_s.so")
"""Accesses in these are attributed to their callers. That affects names, but never a verdict."""

Role = Literal["compiler", "runtime", "python", "loader"]


class Image(NamedTuple):
    """A loaded program or shared library."""

    path: str
    base: int
    """The load bias, which is added to the addresses in the file."""
    span: range
    role: Role = "compiler"


class _Loaded(NamedTuple):
    """An image, with the names that it goes by and the names in its DT_NEEDED entries."""

    image: Image
    names: frozenset[str]
    needs: frozenset[str]


class _Info(ctypes.Structure):
    _fields_ = (("base", c_size_t), ("path", c_char_p), ("segments", c_size_t), ("n", c_uint16))


def loaded(compilers: Iterable[str] = ()) -> list[Image]:
    """Every image in this process, with its role. ``compilers`` are the compiler's libraries.

    The *runtime* is the libraries that the Python executable links to, and the C++ libraries.
    Python's standard extension modules count as Python, and so do the libraries that only they
    need.
    """
    everything = _everything()
    program, own = everything[0], {str(Path(path).resolve()) for path in compilers}
    interpreter = ctypes.cast(ctypes.pythonapi.PyEval_SaveThread, c_void_p).value or 0
    loader = ctypes.CFUNCTYPE(c_size_t, c_size_t)(("getauxval", ctypes.CDLL(None)))(_AT_BASE)
    prefix = {"platbase": sysconfig.get_config_var("installed_platbase")}
    extensions = Path(sysconfig.get_path("platstdlib", vars=prefix), "lib-dynload").resolve()
    runtime = _with_needs([program], everything)
    modules = [each for each in everything if Path(each.image.path).parent == extensions]
    pythons = _with_needs(modules, everything)
    others = [e for e in everything if e.image not in pythons | runtime or e.image.path in own]
    pythons -= _with_needs(others, everything)

    def role(image: Image) -> Role:
        if image.base == loader or not Path(image.path).is_file():  # the vDSO has no file
            return "loader"
        if image == program.image or interpreter in image.span or image in pythons - runtime:
            return "python"
        is_runtime = image in runtime or Path(image.path).name.startswith(_LANGUAGE_LIBRARIES)
        return "runtime" if is_runtime else "compiler"

    return [each.image._replace(role=role(each.image)) for each in everything]


def _everything() -> list[_Loaded]:
    """Every loaded image, with the program first."""
    found: list[tuple[str, int, bytes]] = []

    def note(pointer: Any, size: int, data: object) -> int:
        info = pointer.contents
        segments = ctypes.string_at(info.segments, info.n * _SEGMENT.size)
        found.append((os.fsdecode(info.path or b"/proc/self/exe"), info.base, segments))
        return 0

    visitor = ctypes.CFUNCTYPE(c_int, POINTER(_Info), c_size_t, c_void_p)(note)
    ctypes.CDLL(None).dl_iterate_phdr(visitor, None)
    return list(itertools.starmap(_read, found))


def _with_needs(roots: Iterable[_Loaded], everything: list[_Loaded]) -> set[Image]:
    found, queue = set(), list(roots)
    while queue:
        entry = queue.pop()
        if entry.image not in found:
            found.add(entry.image)
            queue += [other for other in everything if other.names & entry.needs]
    return found


def _read(path: str, base: int, table: bytes) -> _Loaded:
    segments = [
        (kind, range(base + start, base + start + size))
        for kind, _, start, size in _SEGMENT.iter_unpack(table)
    ]
    loads = [span for kind, span in segments if kind == _PT_LOAD]
    start, stop = loads[0].start, loads[-1].stop
    span = range(start - start % mmap.PAGESIZE, stop + -stop % mmap.PAGESIZE)
    tags = [
        entry
        for kind, part in segments
        if kind == _PT_DYNAMIC
        for entry in struct.iter_unpack("<qQ", ctypes.string_at(part.start, len(part)))
    ]
    strings = dict(tags).get(_DT_STRTAB, 0)
    strings += base if strings < base else 0  # only some loaders relocate it

    def named(wanted: int) -> frozenset[str]:
        texts = (ctypes.string_at(strings + value) for tag, value in tags if tag == wanted)
        return frozenset(Path(os.fsdecode(text)).name for text in texts)

    image = Image(str(Path(path).resolve()), base, span)
    return _Loaded(image, named(_DT_SONAME) | {Path(path).name}, named(_DT_NEEDED))
