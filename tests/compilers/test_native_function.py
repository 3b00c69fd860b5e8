"""A function in the user's shared library, built here from a few lines."""

import subprocess

import pytest

from ptxstress.compilers.base import Conditions, Rejected
from ptxstress.compilers.registry import load
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions
from ptxstress.toolchains import advice
from ptxstress.toolchains.resolve import resolve
from tests.support import native

ECHO = r"""
#include <ptxstress.h>
static int inits;
PTXSTRESS_EXPORT void echo_init(void) { inits++; }
PTXSTRESS_EXPORT int echo(const char *input, size_t size, char **output) {
    if (inits != 1 || strlen(input) != size) return ptxstress_error(output, "broken promise");
    if (*input == '!') return ptxstress_error(output, "no thanks\nsecond line");
    if (*input == '0' || *input == '7') return *input - '0';
    return ptxstress_ptx(output, input);
}
"""
FLAGS = ("-shared", "-fPIC", "-fvisibility=hidden", "-Wall", "-Werror", f"-I{advice.INCLUDE}")


def build_cpp(output, source, flags=("-shared", "-fPIC")):
    command = ["c++", *flags, "-x", "c++", "-", "-o", output]
    subprocess.run(command, input=source, text=True, check=True)
    return output


def loaded(spec, **settings):
    return load(resolve(spec), CompileOptions(**settings))


def test_it_is_called_as_the_header_says(tmp_path):
    compiler = loaded(f"{native.build(tmp_path / 'a:b.so', ECHO, FLAGS)}:echo")
    assert compiler.compile(b"text") == b"text"
    assert not compiler.clock.take().overlapped
    assert compiler.compile(b"text", Conditions("emit", salt="42")) == b"text\n; 42\n"
    for text, reason in [(b"!", "1: no thanks$"), (b"7", "7: no reason"), (b"0", "left .* null")]:
        with pytest.raises(Rejected, match=reason):
            compiler.compile(text)


def test_settings_that_it_cannot_see_are_refused(tmp_path):
    with pytest.raises(ToolchainError, match="--cpu cannot be honoured"):
        loaded(f"{native.build(tmp_path / 'lib.so')}:answer", cpu="sm_80")


@pytest.mark.parametrize(
    ("source", "name", "words"),
    [
        ("int other() { return 0; }", "mine", "exports no function mine"),
        ("int mine(const char *, long, char **) { return 0; }", "mine", "mine only under a C++"),
        ("namespace a { int mine() { return 0; } }", "a::mine", "a::mine only under a C++"),
        ('extern "C" int mine() { return 0; } void mine_init() {}', "mine", "mine_init only"),
    ],
)
def test_a_missing_symbol_shows_the_lines_to_add(tmp_path, source, name, words):
    library = build_cpp(tmp_path / "lib.so", source)
    with pytest.raises(ToolchainError) as raised:
        loaded(f"{library}:{name}").identify()
    assert words in str(raised.value)
    assert advice.function_source("mine") in str(raised.value)


def test_the_lines_to_add_work(tmp_path):
    mine = """
    struct Text { const char *c_str() { return "ptx"; } };
    Text my_compile(const char *, unsigned long) { return {}; }
    """
    library = build_cpp(tmp_path / "lib.so", mine + advice.function_source("mine"), FLAGS)
    assert loaded(f"{library}:mine").compile(b"") == b"ptx"


@pytest.mark.parametrize("spec", ["./absent:f", "libabsent.so:f", "libabsent.so.1:f"])
def test_a_missing_library_is_not_taken_for_a_python_module(spec):
    with pytest.raises(ToolchainError, match=r"absent\S* does not exist"):
        resolve(spec)


def test_a_function_that_lies_in_another_library_is_credited_to_it(tmp_path):
    core = native.build(tmp_path / "libcore.so")
    flags = ("-shared", "-fPIC", "-Wl,--no-as-needed", core)
    outer = native.build(tmp_path / "libouter.so", "void other(void) {}", flags)
    assert [loaded(f"{path}:answer").identify().ran for path in (outer, core)] == [str(core), None]
