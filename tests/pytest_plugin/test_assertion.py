"""The ``assert_thread_safe`` fixture."""

import re
from functools import partial, wraps

import pytest

from ptxstress.pytest_plugin.functions import importable
from tests.support import compilers
from tests.support.inner_pytest import QUICK, run_pytest, write

OWN_TESTS = """
from tests.support import compilers

def compile(ir):
    return compilers.raises_in_company(ir)

def test_racy(assert_thread_safe, monkeypatch):
    monkeypatch.chdir("modules")
    assert_thread_safe(compile, paths=".", modes="threads")
"""


@wraps(compilers.racy)
def locked(ir):
    return compilers.racy_behind_a_lock(ir)


class Compiler:
    def compile(self, ir):
        return compilers.healthy(ir)


INSTANCE = Compiler()
PARTIAL = partial(compilers.healthy)


@pytest.fixture
def quick(tmp_path):
    return {
        "paths": compilers.write_modules(tmp_path, "one", "two"),
        "out": tmp_path / "out",
        "threads": 8,
        "compiles": 500,
        "modes": ["threads"],
        "validators": ["symbols", "calls"],
        "probes": False,
        "audit": False,
    }


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["prepend", "append", "importlib"])
def test_a_racy_function_in_a_test_module_fails_under_each_import_mode(tmp_path, mode):
    compilers.write_modules(tmp_path, "one", "two")
    decoy = "from tests.support.compilers import healthy as compile\n"
    # Workers search the current folder first, where another file has the test module's name.
    files = {"my-checks/unit/test_own.py": OWN_TESTS, "test_own.py": decoy}
    write(tmp_path, {**files, "pyproject.toml": QUICK + 'cpu = "sm_80"\nllvm = [9, 22]\n'})
    ran = run_pytest(f"--import-mode={mode}", "my-checks", cwd=tmp_path)
    assert ran.outcomes == {"test_racy": "failure"}
    assert "LOCK NEEDED for unit.test_own:compile" in ran.messages["test_racy"]
    bundle = re.search(r"ptxstress replay (\S+)", ran.messages["test_racy"])[1]
    assert (tmp_path / bundle / "bundle.json").is_file()


@pytest.mark.slow
def test_the_same_function_behind_a_lock_passes_and_exclusions_warn(assert_thread_safe, quick):
    (quick["paths"] / "empty.ll").touch()
    with pytest.warns(UserWarning, match="empty.ll: it is empty"):
        result = assert_thread_safe(locked, **quick)
    assert (result.verdict, result.safe_threads) == ("no-race-found", 8)
    assert result.toolchain.spec.endswith("test_assertion:locked")


def test_an_inconclusive_run_of_a_spec_fails(assert_thread_safe, quick):
    with pytest.raises(AssertionError, match="INCONCLUSIVE"):
        assert_thread_safe(compilers.spec(compilers.healthy), **{**quick, "compiles": 10})


def test_what_cannot_be_run_gets_a_clear_message(assert_thread_safe):
    def closure(ir):
        return assert_thread_safe

    for function in (lambda ir: "", closure, Compiler().compile, partial(compilers.healthy)):
        with pytest.raises(AssertionError, match="define it at the top level of a module"):
            assert_thread_safe(function)
    with pytest.raises(AssertionError, match="not a value of type NoneType"):
        assert_thread_safe(None)
    with pytest.raises(AssertionError, match="does not know 'thread'; choose from threads"):
        assert_thread_safe(locked, thread=2)
    with pytest.raises(AssertionError, match=r"absent\.ll does not exist"):
        assert_thread_safe(locked, paths="absent.ll")


@pytest.mark.parametrize(
    ("function", "ending"),
    [
        (compilers.healthy, "tests.support.compilers:healthy"),
        (INSTANCE.compile, "test_assertion:INSTANCE.compile"),
        (PARTIAL, "test_assertion:PARTIAL"),
    ],
    ids=["imported", "method", "partial"],
)
def test_any_callable_held_at_the_top_level_has_a_spec(request, function, ending):
    with importable(function, request.module) as spec:
        assert spec.endswith(ending)
