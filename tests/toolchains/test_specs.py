import pytest

from ptxstress.model.errors import UsageError
from ptxstress.toolchains.specs import Release, expand, parse_release


@pytest.mark.parametrize(
    ("text", "specs"),
    [
        ("9,14,llvmlite", ["9", "14", "llvmlite"]),
        ("8..11", ["8", "9", "10", "11"]),
        (" 9 , 8..10,, 9,", ["9", "8", "10"]),
        ("14..14,14.0.6", ["14", "14.0.6"]),
        (
            "../8..9/lib,pkg.mod:f,llvmlite==0.36.0",
            ["../8..9/lib", "pkg.mod:f", "llvmlite==0.36.0"],
        ),
    ],
)
def test_expand(text, specs):
    assert expand(text) == specs


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "empty"), (",", "empty"), ("23..8", "8..23"), ("1..999999", "more than")],
)
def test_expand_refuses(text, cause):
    with pytest.raises(UsageError, match=cause):
        expand(text)


def test_an_existing_path_keeps_its_comma(tmp_path):
    (tmp_path / "a,b").mkdir()
    assert expand(str(tmp_path / "a,b")) == [str(tmp_path / "a,b")]


@pytest.mark.parametrize(
    ("spec", "release"),
    [
        ("09", Release("llvm", "9")),
        ("14.0.6", Release("llvm", "14.0.6")),
        ("llvmlite==0.36", Release("llvmlite", "0.36.0")),
        ("llvmlite == 0.39.1", Release("llvmlite", "0.39.1")),
        ("llvmlite==0.45.0rc1", Release("llvmlite", "0.45.0rc1")),
        ("llvmlite", None),
        ("./14", None),
    ],
)
def test_parse_release(spec, release):
    assert parse_release(spec) == release


@pytest.mark.parametrize("spec", ["llvmlite==", "llvmlite==0.*", "llvmlite==../../x"])
def test_a_malformed_pin_is_refused(spec):
    with pytest.raises(UsageError, match="names no release"):
        parse_release(spec)


def test_a_partial_version_admits_whole_numbers_only():
    assert Release("llvm", "14").admits(Release("llvm", "14.0.6"))
    assert not Release("llvm", "1").admits(Release("llvm", "14.0.6"))
    assert not Release("llvm", "14.0.6").admits(Release("llvmlite", "14.0.6"))
