from pathlib import Path

import pytest

from ptxstress.inputs import ptx_files
from ptxstress.model.errors import InputError

SAMPLES = Path(__file__).parents[1] / "samples"
PTX = (SAMPLES / "llvm9-serial.ptx").read_text()


def test_find(tmp_path):
    for name in ("b.PTX", "a.ptx", "c.ll"):
        (tmp_path / name).write_text(PTX)
    assert ptx_files.find([tmp_path]) == [tmp_path / "a.ptx", tmp_path / "b.PTX"]


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_saved_forms_read_the_same(tmp_path, encoding):
    (tmp_path / "k.ptx").write_text(PTX + "\0", encoding=encoding, newline="\r\n")
    assert ptx_files.read(tmp_path / "k.ptx") == PTX.rstrip() + "\n"


def test_broken_ptx_is_left_to_the_validators(tmp_path):
    (tmp_path / "k.ptx").write_text("mov.u32 %r1, 0;")
    assert ptx_files.read(tmp_path / "k.ptx") == "mov.u32 %r1, 0;\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "cannot be read"),
        (b"", "empty"),
        (b"; ModuleID = 'k'\ndefine void @k() {", "LLVM IR, not PTX"),
        (b"BC\xc0\xde", "LLVM bitcode, not PTX"),
        (b"\x50\xed\x55\xba", "fat binary"),
        (b".version 6.0\n\0.target sm_70", "NUL byte on line 2"),
    ],
)
def test_a_wrong_file_is_named_with_the_cause(tmp_path, data, cause):
    if data is not None:
        (tmp_path / "k.ptx").write_bytes(data)
    with pytest.raises(InputError, match=rf"k\.ptx: it .*{cause}"):
        ptx_files.read(tmp_path / "k.ptx")
