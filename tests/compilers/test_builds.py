"""A build is its own file and the libraries that come with it."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from ptxstress.api.investigation import investigate
from ptxstress.api.job import make_job
from ptxstress.compilers.builds import of_program, same_build
from ptxstress.compilers.registry import abilities_of
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import LoadedLibrary, Toolchain
from ptxstress.toolchains.resolve import resolve, resolve_again
from ptxstress.trials.preflight import first_use, preflight
from tests.support import compilers, native

LAZY = """
import ctypes, sqlite3, ssl
def build(ir):
    return str(ctypes.CDLL("./libcore.so").answer())
"""


def names(toolchain):
    return [Path(library.path).name for library in toolchain.loads]


def test_a_library_that_a_function_loads_late_is_part_of_it(tmp_path, monkeypatch):
    def identified():
        early = preflight(resolve("lazy:build"), CompileOptions())
        assert early.loads == ()
        return first_use(early, CompileOptions(), Module("any", b""))[0]

    monkeypatch.chdir(tmp_path)
    Path("lazy.py").write_text(LAZY)
    native.build(tmp_path / "libcore.so")
    before = identified()
    assert names(before) == ["libcore.so"]
    assert same_build(before, identified()) == "same"
    native.build(tmp_path / "libcore.so", "int answer(void) { return 43; }")
    assert same_build(before, identified()) == "different"


def test_a_program_and_a_native_function_have_the_libraries_that_they_need(tmp_path):
    core = native.build(tmp_path / "a folder/libcore.so")
    linked = ("-Wl,--no-as-needed", core, "-lm")
    program = native.build(tmp_path / "app", "int main(void) { return 0; }", linked)
    assert names(of_program(str(program))) == ["libcore.so"]
    library = native.build(tmp_path / "libmine.so", flags=("-shared", "-fPIC", *linked))
    assert names(preflight(resolve(f"{library}:answer"), CompileOptions())) == ["libcore.so"]
    (script := tmp_path / "script").write_text("#!/bin/sh\n")
    script.chmod(0o755)
    assert same_build(of_program(str(script)), of_program(str(script))) == "unknown"


@pytest.mark.parametrize("name", ["libutil.so", "libedit.so", "libmd.so"])
def test_a_projects_library_with_a_system_librarys_name_is_part_of_the_build(tmp_path, name):
    linked = ("-Wl,--no-as-needed", native.build(tmp_path / name))
    program = str(native.build(tmp_path / "app", "int main(void) { return 0; }", linked))
    before = of_program(program)
    assert names(before) == [name]
    native.build(tmp_path / name, "int answer(void) { return 43; }")
    assert same_build(before, of_program(program)) == "different"


def build(spec="m:f", kind="function", sha256="1", loads="ab"):
    libraries = loads if loads is None else tuple(LoadedLibrary("lib", each) for each in loads)
    return Toolchain(spec, kind, "file", sha256, loads=libraries)


@pytest.mark.parametrize(
    ("recorded", "loaded", "answer"),
    [
        (build(), build(loads="ba"), "same"),
        (build(), build(loads="ac"), "different"),
        (build(), build(sha256="2"), "different"),
        (build(), build("m:g"), "different"),
        (build(), build(loads="a"), "unknown"),
        (build(loads=None), build(), "unknown"),
        (build(sha256=None), build(sha256=None), "unknown"),
        (build("a.so:f", "native"), build("/moved/b.so:f", "native"), "same"),
        (build("9", "libllvm", loads=None), build("/a.so", "libllvm", loads=""), "same"),
        (build("a.so", "libllvm", loads=None), build("a.so", "libllvm"), "unknown"),
    ],
)
def test_the_three_answers(recorded, loaded, answer):
    assert same_build(recorded, loaded) == answer


def test_a_relative_native_function_is_found_again_from_elsewhere(tmp_path, monkeypatch):
    native.build(tmp_path / "build/libmine.so")
    monkeypatch.chdir(tmp_path / "build")
    recorded = resolve("libmine.so:answer")
    monkeypatch.chdir(tmp_path)
    assert resolve_again(recorded) == recorded
    shutil.move("build/libmine.so", ".")
    assert resolve_again(recorded) == replace(recorded, library=str(tmp_path / "libmine.so"))
    Path("libmine.so").unlink()
    with pytest.raises(ToolchainError, match="not on this machine"):
        resolve_again(recorded)


def test_abilities_are_known_without_a_download():
    assert abilities_of("9999").has_stages
    assert abilities_of("llvmlite==0.1.0").own_lock
    assert abilities_of("nvrtc").takes == "cuda"
    assert abilities_of("a.b:c").is_users_code
    assert abilities_of("llvmlite==nonsense").takes == "ir"


@pytest.mark.parametrize(
    ("name", "way"),
    [
        ("libmine.so", "--llvm LIBRARY:FUNCTION"),
        ("libtriton.so", "--llvm triton"),
        ("libHalide.so.21", "--raw --ignore-names"),
    ],
)
def test_a_library_without_the_c_api_is_told_the_way_that_works(tmp_path, name, way):
    with pytest.raises(ToolchainError, match=f"does not offer LLVM's C API; .*{way}"):
        preflight(resolve(str(native.build(tmp_path / name))), CompileOptions())


def test_a_program_is_told_the_way_that_works(tmp_path):
    (script := tmp_path / "render").write_text("#!/bin/sh\n")
    for spec in ("cc", shutil.which("cc"), str(script)):
        with pytest.raises(ToolchainError, match=r"is a program.*ptxstress exec"):
            resolve(spec)


REBUILT = """
from tests.support.compilers import _name, _ptx
def build(ir):
    if IS_REBUILT:
        with open(__file__, "a") as file:
            file.write("#")
    return _ptx(_name(ir))
"""


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_compiler_that_changes_during_the_run_gets_no_verdict(tmp_path, monkeypatch, is_rebuilt):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(f"IS_REBUILT = {is_rebuilt}\n{REBUILT}")
    modules = compilers.write_modules(tmp_path, "one", "two")
    settings = compilers.quick(tmp_path, modes=("serial",), compiles=4, real_dirs=[str(tmp_path)])
    result = investigate(make_job(modules, "mine:build", settings))
    assert ("mine.py changed during the run" in (result.error or "")) == is_rebuilt
    assert (result.verdict is None) == is_rebuilt


def test_a_plain_folder_gives_way_to_an_installed_package(tmp_path, monkeypatch):
    for name in ("work/mine/gen.py", "site/mine/gen.py", "site/mine/__init__.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path / "work")
    assert resolve("mine.gen:go").library == str(tmp_path / "work/mine/gen.py")
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert resolve("mine.gen:go").library == str(tmp_path / "site/mine/gen.py")
