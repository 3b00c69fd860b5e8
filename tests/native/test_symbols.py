"""Names and lines from real libraries."""

import ctypes
import os
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from ptxstress.model.backtraces import Frame
from ptxstress.native import debugger
from ptxstress.native.mappings import code_files
from ptxstress.native.symbols import library

HEADER = "static inline __attribute__((always_inline)) void put(volatile int *p) { *p = 1; }\n"
SOURCE = """\
#include "include/llvm/put.h"
namespace shade {
volatile int table[8];
__attribute__((always_inline)) inline void note() { put(table); }
void emit() { note(); }
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("symbols").resolve()
    (folder / "include/llvm").mkdir(parents=True)
    (folder / "include/llvm/put.h").write_text(HEADER)
    (folder / "shade.cpp").write_text(SOURCE)
    for command in (
        f"c++ -O2 -g -shared -fvisibility=hidden -Wl,--build-id {folder}/shade.cpp -o full.so",
        "objcopy --strip-all full.so stripped.so",
        "objcopy --only-keep-debug full.so split.debug",
        "objcopy --strip-all --add-gnu-debuglink=split.debug full.so split.so",
    ):
        subprocess.run(command.split(), cwd=folder, check=True)
    return folder


def span_of(name, built):
    """The offsets of a symbol, as binutils sees them."""
    listing = subprocess.check_output(["nm", "-CS", built / "full.so"], text=True)
    start, size = (int(n, 16) for n in re.search(rf"(\w+) (\w+) \w {name}", listing).groups())
    return range(start, start + size)


def test_a_variable_is_named_from_its_first_byte_to_its_last(built):
    span, full = span_of("shade::table", built), library(str(built / "full.so"))
    assert full.symbol(span[0]) == full.symbol(span[-1]) == ("shade::table", span)
    assert full.symbol(span.stop) is None


@pytest.mark.parametrize("name", ["full.so", "split.so"])
def test_inlined_code_is_blamed_on_the_innermost_line_of_its_own_project(built, name):
    file = library(str(built / name))
    store = max(span_of("shade::emit", built), key=lambda offset: len(file.frames(offset)))
    assert file.frames(store) == (
        Frame("put", name, f"{built}/include/llvm/put.h:1"),
        Frame("note", name, f"{built}/shade.cpp:4"),
        Frame("shade::emit", name, f"{built}/shade.cpp:5"),
    )
    assert file.blame(store) == file.frames(store)[1]


def test_what_has_no_symbol_is_named_by_its_section_or_its_file(built):
    stripped = library(str(built / "stripped.so"))
    assert stripped.symbol(span_of("shade::table", built).start) is None
    assert stripped.place(span_of("shade::table", built).start).startswith(".bss+0x")
    assert stripped.blame(span_of("shade::emit", built).start).function.startswith(".text+0x")
    for unreadable in ("shade.cpp", "absent.so"):
        frame = library(str(built / unreadable)).blame(16)
        assert frame == Frame(f"{unreadable}+0x10", unreadable)


def test_a_rebuilt_library_is_read_again(built, tmp_path):
    path, offset = tmp_path / "lib.so", span_of("shade::table", built).start
    path.write_bytes((built / "stripped.so").read_bytes())
    assert library(str(path)).symbol(offset) is None
    (tmp_path / "new.so").write_bytes((built / "full.so").read_bytes())
    (tmp_path / "new.so").replace(path)
    assert library(str(path)).symbol(offset).name == "shade::table"


def test_a_library_that_is_also_mapped_for_reading_is_found_once(built):
    path = str(built / "full.so")
    ctypes.CDLL(path)
    library(path)
    [found] = [file for file in code_files(os.getpid()) if file.path == path]
    assert len(found.span) < Path(path).stat().st_size + (4 << 20)
    assert ctypes.string_at(found.span.start, 4) == b"\x7fELF"


def test_no_server_is_asked_for_debug_information(built, tmp_path, monkeypatch):
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    path = tmp_path / "lonely.so"
    path.write_bytes((built / "stripped.so").read_bytes())
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "*")
        library(str(path)).frames(0x1000)
        ours = len(asked)
        control = debugger.new_program()
        control.set_enabled_debug_info_finders(["debuginfod"])
        debugger.load(control, str(path), range(1 << 30, 1 << 31), debug=True)
        server.shutdown()
    assert ours == 0 < len(asked)
