from click.testing import CliRunner

from ptxstress.cli.toolchain import command
from ptxstress.model.errors import ToolchainError


def toolchain(*arguments):
    return CliRunner().invoke(command, arguments)


def listed():
    return [line.split()[0] for line in toolchain("list").stdout.splitlines()]


def test_add_list_and_remove(mirror):
    assert "No toolchains" in toolchain("list").stdout
    assert "9 is in the cache" in toolchain("add", "9,14.0.0", "14.0.6").stdout
    assert listed() == ["9.0.1", "14.0.0", "14.0.6"]
    assert toolchain("remove", "10..23").stdout == "Removed 14.0.0\nRemoved 14.0.6\n"
    assert listed() == ["9.0.1"]


def test_what_was_never_downloaded_is_never_removed(home, library):
    path = home / "libLLVM.so"
    path.write_bytes(library)
    assert "needs no download" in toolchain("add", str(path)).stdout
    for spec in (str(path), "llvmlite", "14"):
        assert isinstance(toolchain("remove", spec).exception, ToolchainError)
    assert path.exists()


def test_a_misspelt_release_among_others_is_named_and_nothing_is_removed(mirror):
    toolchain("add", "9")
    assert "does not hold llvm-14;" in str(toolchain("remove", "9", "llvm-14").exception)
    assert listed() == ["9.0.1"]


def test_a_cache_under_an_unknown_user_is_only_a_folder_name(home, monkeypatch):
    monkeypatch.setenv("PTXSTRESS_CACHE", "~no-such-user/cache")
    assert "No toolchains" in toolchain("list").stdout
