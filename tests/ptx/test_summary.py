import pytest

from ptxstress.ptx import summary
from tests.support.ptx_samples import HEADER, VALID, kernel


@pytest.mark.parametrize(
    ("name", "entries", "target", "version", "is_indirect"),
    [
        ("llvm9-serial", ["shade"], "sm_70", (6, 0), True),
        ("llvm23-serial", ["shade"], "sm_70", (6, 0), True),
        ("nvcc", ["features"], "sm_75", (9, 0), True),
        ("clang-debug", ["apply"], "sm_70", (7, 0), True),
        ("triton", ["normalise"], "sm_80", (8, 4), False),
        ("unusual-layout", ["layout"], "sm_70", (7, 8), True),
    ],
)
def test_real_files(name, entries, target, version, is_indirect):
    text = VALID[name]
    assert summary.entries(text) == entries
    assert summary.target(text) == target
    assert summary.version(text) == version
    assert summary.has_indirect_call(text) is is_indirect


def test_comments_and_strings_do_not_count():
    text = '// .version 1.0 .target sm_10\n.file 1 ".entry a() {"\n/* call r, p; */'
    assert summary.entries(text) == []
    assert summary.target(text) is summary.version(text) is None
    assert not summary.has_indirect_call(text)


def test_a_kernel_that_is_only_declared_is_no_entry():
    assert summary.entries(kernel("", ".extern .entry other(.param .u32 a);")) == ["k"]


def test_the_architecture_need_not_come_first():
    assert summary.target(".version 8.0\n.target texmode_unified, sm_90a") == "sm_90a"


@pytest.mark.parametrize(
    "body",
    ["call.uni (a), f, (b, c);", "call f;", "p: .callprototype _;", "mov.u32 recall, a;"],
)
def test_no_indirect_call(body):
    assert not summary.has_indirect_call(HEADER + body)
