"""The libraries in this process, and which of them a toolchain brought in."""

import ctypes
import itertools
import os
import struct
import sysconfig
from collections import Counter
from collections.abc import Iterable
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint16, c_void_p
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ptxstress.native.mappings import code_files
from ptxstress.tracing.records import Image, Layout
from ptxstress.tracing.spans import pages

_SEGMENT = struct.Struct("<II8xQ16xQ8x")
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_RELRO = 1, 2, 0x6474E552
_PF_X, _PF_W = 1, 2
_AT_BASE = 7
_DT_NEEDED, _DT_STRTAB, _DT_SONAME = 1, 5, 14


class Loaded(NamedTuple):
    """An image, with the names by which it is needed and the names that it needs."""

    image: Image
    names: frozenset[str]
    needs: frozenset[str]


class _Info(ctypes.Structure):
    _fields_ = (("base", c_size_t), ("path", c_char_p), ("segments", c_size_t), ("n", c_uint16))


def loaded() -> list[Loaded]:
    """Every image in this process, the program first. No two have the same name."""
    found: list[tuple[str, int, bytes]] = []

    def note(pointer: Any, size: int, data: object) -> int:
        info = pointer.contents
        segments = ctypes.string_at(info.segments, info.n * _SEGMENT.size)
        found.append((os.fsdecode(info.path or b"/proc/self/exe"), info.base, segments))
        return 0

    visitor = ctypes.CFUNCTYPE(c_int, POINTER(_Info), c_size_t, c_void_p)(note)
    ctypes.CDLL(None).dl_iterate_phdr(visitor, None)
    seen: Counter[str] = Counter()
    result = []
    for entry in itertools.starmap(_read, found):
        seen[name := entry.image.name] += 1
        if seen[name] > 1:
            entry = entry._replace(image=replace(entry.image, name=f"{name}#{seen[name]}"))
        result.append(entry)
    return result


def layout(before: list[Loaded], library: str | None) -> Layout:
    """Sort the images that are loaded now, of which ``before`` were there without the toolchain."""
    now = loaded()
    toolchain = _brought_in(before, now, library)
    auxiliary = ctypes.CFUNCTYPE(c_size_t, c_size_t)(("getauxval", ctypes.CDLL(None)))
    loader = next(entry.image for entry in now if entry.image.base == auxiliary(_AT_BASE))
    python = ctypes.cast(ctypes.pythonapi.PyEval_SaveThread, c_void_p).value or 0
    needed = _with_needs(now[:1], now) - {now[0].image, loader}
    runtime = [e.image for e in now if e.image in needed and not e.image.runs(python)]
    others = [e.image for e in now if e.image not in (*toolchain, *runtime, loader)]
    files = code_files(os.getpid())
    return Layout(tuple(toolchain), tuple(runtime), loader, tuple(others), tuple(files))


def _brought_in(before: list[Loaded], now: list[Loaded], library: str | None) -> list[Image]:
    """The toolchain's ``library``, the other new ones, and all that they need.

    A library that Python had loaded before counts if one of these needs it. Python itself, its
    extension modules and the C runtime on which it runs do not.
    """
    old = {entry.image for entry in before}
    extensions = Path(sysconfig.get_path("platstdlib", vars={"platbase": _base_prefix()}))
    folder = (extensions / "lib-dynload").resolve()
    pythons = _with_needs((e for e in now if Path(e.image.path).parent == folder), now)
    own = str(Path(library).resolve()) if library else None
    roots = (e for e in now if e.image.path == own or not (e.image in old or e.image in pythons))
    wanted = _with_needs(roots, now) - _with_needs(now[:1], now)
    return [entry.image for entry in now if entry.image in wanted]


def _base_prefix() -> str:
    return str(sysconfig.get_config_var("installed_platbase"))


def _with_needs(roots: Iterable[Loaded], everything: list[Loaded]) -> set[Image]:
    found, queue = set(), list(roots)
    while queue:
        entry = queue.pop()
        if entry.image not in found:
            found.add(entry.image)
            queue += [other for other in everything if other.names & entry.needs]
    return found


def _read(path: str, base: int, table: bytes) -> Loaded:
    segments = [
        (kind, flags, range(base + start, base + start + size))
        for kind, flags, start, size in _SEGMENT.iter_unpack(table)
    ]
    code = tuple(span for kind, flags, span in segments if kind == _PT_LOAD and flags & _PF_X)
    sealed = [span for kind, _, span in segments if kind == _PT_GNU_RELRO]
    data = []
    for kind, flags, span in segments:
        if kind == _PT_LOAD and flags & _PF_W:
            start = max([span.start, *(part.stop for part in sealed if part.start in span)])
            data.append(pages(range(start, span.stop)) if start < span.stop else range(0))
    real = Path(path).resolve()
    image = Image(real.name, str(real), base, code, tuple(filter(None, data)))
    tags = [
        entry
        for kind, _, span in segments
        if kind == _PT_DYNAMIC
        for entry in struct.iter_unpack("<qQ", ctypes.string_at(span.start, len(span)))
    ]
    strings = dict(tags).get(_DT_STRTAB, 0)
    strings += base if strings < base else 0  # only some loaders relocate it

    def named(wanted: int) -> frozenset[str]:
        texts = (ctypes.string_at(strings + value) for tag, value in tags if tag == wanted)
        return frozenset(Path(os.fsdecode(text)).name for text in texts)

    return Loaded(image, named(_DT_SONAME) | {Path(path).name}, named(_DT_NEEDED))
