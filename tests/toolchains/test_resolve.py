import ctypes
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ptxstress.model.errors import ToolchainError
from ptxstress.toolchains import digests, nvidia
from ptxstress.toolchains.resolve import resolve
from tests.support import native


def put(path, data=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def put_llvmlite(root, library):
    put(root / "llvmlite/__init__.py")
    return put(root / "llvmlite/binding/libllvmlite.so", library)


def refusal(spec):
    with pytest.raises(ToolchainError) as caught:
        resolve(str(spec))
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_real_releases_are_found_without_loading_anything_heavy():
    specs = ["llvmlite", "llvmlite==0.36.0", "9", "nvvm"]
    assert [resolve(spec).kind for spec in specs] == ["llvmlite", "llvmlite", "libllvm", "nvvm"]
    script = (
        "import sys; from ptxstress.toolchains.resolve import resolve\n"
        f"maps = [resolve(spec).library for spec in {specs}]\n"
        "assert not {'llvmlite', 'rattler', 'filelock', 'yaml', 'nvidia'} & set(sys.modules)\n"
        "assert not any(path in open('/proc/self/maps').read() for path in maps)\n"
        "import ctypes; ctypes.CDLL(maps[2]).LLVMInitializeNVPTXTarget\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_library_under_any_name(tmp_path, library):
    path = put(tmp_path / "my renderer é.bin", library)
    toolchain = resolve(str(path))
    assert (toolchain.kind, toolchain.library) == ("libllvm", str(path))
    assert toolchain.sha256 == hashlib.sha256(library).hexdigest()
    assert toolchain.llvm_version is None


def test_llvmlite_by_library_package_root_or_environment(tmp_path, library):
    root = tmp_path / "lib/python3.9/site-packages"
    path = put_llvmlite(root, library)
    (tmp_path / "lib64").symlink_to("lib")
    for spec in (path, root / "llvmlite", root, tmp_path):
        toolchain = resolve(str(spec))
        assert (toolchain.kind, toolchain.library) == ("llvmlite", str(path))


def test_llvmlite_whose_library_is_a_link_into_a_store(tmp_path, library):
    path = put_llvmlite(tmp_path, library)
    path.symlink_to(path.rename(tmp_path / "stored"))
    assert resolve(str(path)).library == str(path)


def test_a_prefix_with_links_and_a_linker_script(tmp_path, library):
    path = put(tmp_path / "lib64/libLLVM.so.22.1", library)
    (tmp_path / "lib64/libLLVM-22.so").symlink_to(path.name)
    put(tmp_path / "lib64/libLLVM.so", b"INPUT(libLLVM.so.22.1)\n")
    put(tmp_path / "lib64/libLLVMSPIRVLib.so", library)
    assert resolve(str(tmp_path)).library == str(path)


def test_a_folder_with_several_toolchains_is_not_guessed_at(tmp_path, library):
    paths = [put(tmp_path / "lib/libLLVM-14.so", library), put_llvmlite(tmp_path, library)]
    assert all(str(path) in refusal(tmp_path) for path in paths)


def test_folders_without_a_toolchain(tmp_path):
    assert "neither" in refusal(tmp_path)
    put(tmp_path / "lib/libLLVMCore.a", b"!<arch>\n")
    assert "recipe" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda _: b"", "is empty"),
        (lambda _: b"!<arch>\nmembers", "static library; link it into a shared library"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda _: b"INPUT(libLLVM.so.18)\n", "linker script"),
        (lambda _: b"some words\n", "is not a shared library"),
        (lambda elf: elf[:10], "another machine|truncated"),
        (lambda elf: elf[:100], "truncated"),
        (lambda elf: elf[: len(elf) // 3], "truncated"),
        (lambda elf: elf[:18] + b"\x15\0" + elf[20:], r"another machine \(.*PowerPC\)"),
        (lambda elf: elf[:18] + b"\xbe\0" + elf[20:], "a cubin"),
    ],
)
def test_a_wrong_file_is_named_for_what_it_is(tmp_path, library, change, cause):
    with pytest.raises(ToolchainError, match=cause):
        resolve(str(put(tmp_path / "libLLVM.so", change(library))))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["-c"], "object file"), (["-fPIE", "-pie"], "a program"), (["-no-pie"], "a program")],
)
def test_other_products_of_a_build(tmp_path, flags, cause):
    assert cause in refusal(native.build(tmp_path / "llc", "int main(void) { return 0; }", flags))


def test_a_pipe_does_not_block(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in refusal(tmp_path / "pipe")


@pytest.mark.parametrize("spec", ["", "llvn", "no/such/libLLVM.so", "a:b:c", "x" * 5000, "a\0b"])
def test_an_unknown_spec_lists_the_forms(spec):
    assert "package.module:function" in refusal(spec)


def test_a_function_is_found_without_being_imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / "studio/__init__.py", b"raise SystemExit")
    source = put(tmp_path / "studio/no_init/jit.py", b"raise SystemExit")
    toolchain = resolve("studio.no_init.jit:Compiler.emit")
    assert (toolchain.kind, toolchain.library) == ("function", str(source))
    assert "studio" not in sys.modules
    assert resolve("studio.missing:emit").library is None
    assert resolve("sys:exit").sha256 is None


def test_a_plain_folder_does_not_hide_an_installed_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ctypes").mkdir()
    assert resolve("ctypes:cast").library == ctypes.__file__


def test_nvvm_from_a_toolkit_or_not_at_all(tmp_path, library, monkeypatch):
    for name in ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr(nvidia, "package_folders", lambda _: [])
    monkeypatch.setattr(nvidia, "_DEFAULT_TOOLKITS", ())
    assert "nvvm extra" in refusal("nvvm")
    path = put(tmp_path / "nvvm/lib64/libnvvm.so.4", library)
    assert resolve("nvvm").library == str(path)
    assert resolve(str(path)).kind == "nvvm"


def test_a_digest_is_remembered_until_the_file_changes(tmp_path, home, monkeypatch):
    path = put(tmp_path / "big.so", bytes(2 << 20))
    first = digests.sha256(path)
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert digests.sha256(path) == first == hashlib.sha256(path.read_bytes()).hexdigest()
    before = path.stat()
    put(tmp_path / "rebuilt.so", b"\1" * (2 << 20)).replace(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digests.sha256(path) == hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_digest_needs_no_cache(tmp_path, home):
    Path(os.environ["PTXSTRESS_CACHE"]).write_text("a file, so nothing can be written below it")
    path = put(tmp_path / "big.so", bytes(2 << 20))
    assert digests.sha256(path) == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ("llvm-14", "write it as 14."),
        ("LLVM 14.0.6", "write it as 14.0.6."),
        ("llvmlite=0.36", "write it as llvmlite==0.36."),
        ("9-14", "is written 9..14."),
        ("8..23", "compare` takes several."),
        ("pipeline.py:build", "write it as pipeline:build."),
        ("src/jit.py:build", "write it as jit:build, with src on PYTHONPATH."),
        ("builds/a,b", "There is no file or folder"),
    ],
)
def test_a_spec_that_is_almost_right_says_what_to_write(tmp_path, monkeypatch, spec, advice):
    put(tmp_path / "pipeline.py")
    monkeypatch.chdir(tmp_path)
    assert advice in refusal(spec)


def test_a_folder_that_may_not_be_listed_is_not_called_empty(tmp_path, monkeypatch):
    def refuse(_):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:  # permissions do not bind root
        patch.setattr(os, "scandir", refuse)
        assert refusal(tmp_path) == f"{tmp_path} cannot be read: Permission denied."
