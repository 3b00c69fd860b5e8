import gzip
import json
import os
from pathlib import Path

import llvmlite.binding as llvm
import pytest

from ptxstress.inputs import files
from ptxstress.inputs.modules import load, probes
from ptxstress.ir import features as ir
from ptxstress.model.errors import InputError, UsageError

SAMPLES = Path(__file__).parents[1] / "samples"
IR = (SAMPLES / "indirect-calls.ll").read_bytes()


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, data=IR):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)
    return name


def used(*paths):
    return [module.path for module in load(paths)[0]]


def data_of(data):
    (module,), () = load([put("m.ll", data)])
    return module.data


def test_folders_are_searched_in_a_stable_order():
    for name in ("b/k.ll", "a/k.ll", "a/deep/er/UP.LL", "a/x y é.bc", "a/notes.txt", "named.txt"):
        put(name)
    expected = ["a/deep/er/UP.LL", "a/k.ll", "a/x y é.bc", "b/k.ll", "named.txt"]
    assert used("named.txt", "b", "a/") == used(Path("a"), "b", "named.txt") == expected


def test_links_and_loops_give_each_file_once():
    put("d/a.ll")
    Path("d/b.ll").symlink_to("a.ll")
    Path("d/again").symlink_to(".")
    Path("d/self.old").symlink_to("self.old")
    Path("d/elsewhere").symlink_to(Path(put("other/c.ll")).parent.absolute())
    assert used("d", "d/a.ll", "d") == ["d/a.ll", "d/elsewhere/c.ll"]


def test_a_link_to_a_folder_that_is_gone_is_reported():
    put("d/a.ll")
    Path("d/shaders").symlink_to("/not/mounted")
    Path("d/notes.txt").symlink_to("gone")
    Path("d/LICENSE").symlink_to(Path(put("LICENSE")).absolute())
    modules, [lost] = load(["d"])
    assert [module.path for module in modules] == ["d/a.ll"]
    assert lost.path == "d/shaders"
    assert lost.reason == "it is a link to something that does not exist"


def test_our_own_output_is_taken_only_when_named():
    put("a.ll"), put("out/0001/module.ll"), put(f"out/{files.OUTPUT_MARKER}", b"")
    assert used(".") == ["./a.ll"]
    assert used("out") == used("out/0001") == ["out/0001/module.ll"]


def test_names_are_safe_and_unique():
    put(os.fsdecode(b"d/\xe9.ll")), put("d/\\xe9.ll"), put("d/a\x1b.ll"), put("probe:a.ll")
    names = used("d", "probe:a.ll")
    assert len(set(names)) == 4
    assert all(name.isprintable() and not name.startswith("probe:") for name in names)
    json.dumps(names, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("gone.ll", "gone.ll does not exist"),
        ("d", r"d holds no \.ll or \.llir or .*--raw"),
        ("", "empty path"),
    ],
)
def test_paths_that_give_nothing_are_errors(path, cause):
    put("d/k.ptx")
    with pytest.raises(InputError, match=cause):
        load([put("good.ll"), path])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"\xef\xbb\xbf \r\n", "it is empty"),
        (b"; ModuleID = 'cut short'\n", "empty but for comments"),
        (bytes(100), "binary data"),
        (bytes(range(256)), "binary data"),
        (b"\x7fELF\2\1" + bytes(12) + b"\xbe\0", "a cubin"),
        (b"\x7fELF\2\1" + bytes(12) + b"\x3e\0", "an ELF binary"),
        (gzip.compress(IR, mtime=0), "gzip archive"),
        (b"PK\3\4", "zip archive"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        (b"<!DOCTYPE html>", "HTML"),
        (b"// kernel\n#include <cuda.h>\n", "CUDA source"),
        ((SAMPLES / "llvm9-serial.ptx").read_bytes(), "it is PTX"),
        ((SAMPLES / "llvm9-serial.ptx").read_text().encode("utf-16"), "it is PTX"),
        (IR.replace(b"nvptx64-nvidia-cuda", b"x86_64-pc-linux"), "targets x86_64-pc-linux"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_excluded_with_the_reason(data, cause):
    modules, (status,) = load([put("bad.ll", data), put("good.ll")])
    assert [module.path for module in modules] == ["good.ll"]
    assert (status.path, status.status, status.probe) == ("bad.ll", "excluded", False)
    assert cause in status.reason


def test_what_is_not_a_readable_file_is_excluded():
    os.mkfifo("fifo.ll")
    Path("broken.ll").symlink_to("gone")
    Path("loop.ll").symlink_to("loop.ll")
    os.truncate(put("huge.ll"), files.MAX_BYTES + 1)
    modules, excluded = load(["."])
    assert modules == []
    causes = ["link to something that does not exist", "pipe", "limit of 256 MiB", "cannot be read"]
    for status, cause in zip(excluded, causes, strict=True):
        assert cause in status.reason


@pytest.mark.parametrize(
    "triple", ["nvptx64--", "nvptx-nvidia-cuda", "unknown-unknown-unknown", ""]
)
def test_nvptx_and_unstated_triples_are_used(triple):
    text = f'; target triple = "x86_64"\ntarget triple = "{triple}"\n'.encode()
    assert data_of(text) == text


def test_bitcode_is_untouched():
    bitcode = llvm.parse_assembly(IR.decode()).as_bitcode()
    assert data_of(bitcode) == bitcode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_saved_forms_give_the_clean_module(encoding):
    text = '; "café\n' + IR.decode()
    assert data_of(text.rstrip().replace("\n", "\r\n").encode(encoding) + b"\0") == text.encode()


@pytest.mark.parametrize("held", [b"caf\xe9", "café".encode(), b"\\\xe9;", b"a\r\nb\r"])
def test_strings_keep_their_bytes(held):
    def constant(spelling):
        return b'; "\n@s = constant [%d x i8] c"%s"\n' % (len(held), spelling)

    escaped = b"".join(b"\\%02X" % byte for byte in held)
    ours, expected = data_of(constant(held)), constant(escaped)
    assert str(llvm.parse_assembly(ours.decode())) == str(llvm.parse_assembly(expected.decode()))


def test_probes():
    found = {module.path: module for module in probes()}
    assert all(module.probe for module in found.values())
    assert "indirect calls" in ir.features(found["probe:indirect-calls.ll"].data.decode())


def test_each_sort_of_compiler_finds_its_own_files():
    source = b"__global__ void k() {}\n"
    put("d/a.llir"), put("d/b.cu", source.decode().encode("utf-16")), put("d/ir.cu")
    assert used("d") == ["d/a.llir"]
    [module], [refused] = load(["d"], "cuda")
    origin = b'#line 1 "%s"\n' % bytes(Path("d/b.cu").absolute())
    assert (module.path, module.data) == ("d/b.cu", origin + source)
    assert (refused.path, refused.reason) == ("d/ir.cu", "it is LLVM IR, not CUDA source")


def test_any_file_goes_in_byte_for_byte_but_for_hidden_ones_and_bundles():
    wanted = {"./a.json": b"\xef\xbb\xbf{}\r\n\0", "./b/empty": b"", "./c.zip": b"PK\3\4\xff"}
    for name in (".git/HEAD", "b/.swap", "out/module.ll", f"out/{files.OUTPUT_MARKER}"):
        put(name)
    for name, data in wanted.items():
        put(name, data)
    modules, () = load(["."], "any")
    assert {module.path: module.data for module in modules} == wanted
    assert load(["b/.swap"], "any")[0][0].data == IR


def test_a_folder_for_bundles_is_tried_and_nothing_is_left():
    files.check_output_folder("new/deep/out")
    files.check_output_folder(".")
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("file", "--out file is not a folder"),
        ("file/out", "cannot be made: file is not a folder"),
        ("/proc/out", "--out /proc/out cannot be written"),  # not even by root
        pytest.param("x" * 300, "too long", id="long"),
    ],
)
def test_a_folder_that_cannot_take_bundles_is_refused(out, cause):
    put("file")
    with pytest.raises(UsageError, match=cause):
        files.check_output_folder(out)


LAST = IR.count(b"\n") + 1
DUMP = b"*** IR Dump After Early CSE ***\n"


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"[12:00:01] compiling 'k'\n" + IR, 1, "a line of a log"),
        (IR + b"Wrote {3} kernels\n", LAST, "a line of a log"),
        (IR.replace(b"\n}\n", b"\n}\ndone\n", 1), IR[: IR.index(b"\n}\n")].count(b"\n") + 3, "log"),
        (b"declare void @f()\nINFO: done\n", 2, "a line of a log"),
        (b"warning: overriding the module target triple\n" + IR, 1, "a compiler's message"),
        (b"define void @f() {\nk.cu:3:9: warning: unused\n ret void\n}", 2, "a compiler's message"),
        (b"; k\n```llvm\n" + IR + b"```\n", 2, "a Markdown fence"),
        (IR + b"```\n", LAST, "a Markdown fence"),
        ((DUMP + IR) * 2, 1, "-print-after-all"),
        ((b"; " + DUMP + IR) * 2, 1, "-print-after-all"),
        (b"\x1b[32mdefine\x1b[0m void @f() {\n ret void\n}", 1, "coloured for a terminal"),
        (b"typedef float real;\n__global__ void k() {}\n", 1, "not LLVM IR"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_was_saved_along_with_ir_is_quoted_and_named(data, line, cause):
    (), [status] = load([put("m.ll", data)])
    assert status.reason.startswith(f"its line {line}, {data.decode().splitlines()[line - 1]!r}")
    assert cause in status.reason


@pytest.mark.parametrize(
    "data",
    [
        b"; " + DUMP + IR,
        b'@s = constant [16 x i8] c"\n```\na: error: b"\n',
        b"@g =\nglobal\n[1 x i8]\nzeroinitializer\ndeclare void @f()\nnounwind\n",
        b"define {\ni8\n}\n@f() prefix {i8} {\ni8 1\n}\n{\nerror: ret {i8} {i8 1\n}\n}\n",
        b"define void @f() {\nwarning: br label %error\nerror: unreachable } declare void @g()\n",
        b'/* a log:\n``` */ !0 = !DIFile(\nfilename: "a", directory: "b")\n',
        b'@g = global i8 0, section "a:b"\ndeclare void @f() memory(\nargmem: read)\n',
    ],
)
def test_odd_ir_that_llvm_reads_is_not_taken_for_stray_text(data):
    llvm.parse_assembly(data.decode(), llvm.create_context())
    assert data_of(data) == data


@pytest.mark.parametrize(("takes", "data"), [("ir", IR), ("cuda", b"__global__ void k() {}\n")])
def test_two_dumps_that_end_in_nul_are_not_cut_short_when_joined(takes, data):
    modules, [excluded] = load([put("joined", 2 * (data + b"\0"))], takes)
    assert modules == []
    assert f"NUL byte on line {len(data.splitlines()) + 1}," in excluded.reason


def test_cuda_source_that_is_linked_into_another_folder_has_that_folders_headers():
    put("a/k.cu", b'#include "config.h"\n')
    Path("b").mkdir()
    Path("b/k.cu").symlink_to("../a/k.cu")
    Path("a/same.cu").symlink_to("k.cu")
    assert [module.path for module in load(["a", "b"], "cuda")[0]] == ["a/k.cu", "b/k.cu"]
