"""The lock that the user already has: is it needed, and what for?"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import ptxstress
from ptxstress.prose.own_locks import failures
from ptxstress.toolchains.resolve import resolve
from tests.support import locked_toys
from tests.support.cli import ROOT, SAMPLES
from tests.support.cli import ptxstress as command

SLOW = pytest.mark.slow
TOYS = locked_toys.__name__
SOURCE = Path(locked_toys.__file__).with_name("locked.cpp")
NATIVE_LOCK = "(anonymous namespace)::compile_lock"


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT)
    (jobs := tmp_path / "jobs").mkdir()
    for number in "123":
        (jobs / number).write_text(number)
    return jobs


@pytest.fixture
def examine(jobs):
    def examine(spec, command=ptxstress.find_shared_state, **options):
        settings = ptxstress.Settings(raw=True, validators=("symbols",), threads=4, **options)
        return command(jobs, llvm=spec, settings=settings)

    return examine


def build(path, *flags):
    include = f"-I{ptxstress.get_include()}"
    subprocess.run(["c++", "-shared", "-fPIC", include, *flags, SOURCE, "-o", path], check=True)
    return path


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build(tmp_path_factory.mktemp("locked") / "liblocked.so", "-g", "-O1")


@pytest.mark.parametrize(
    ("function", "name"),
    [
        ("needs_it_inside_an_object", "global_lock._lock"),
        pytest.param("needs_it_in_a_closure", "synchronised.lock", marks=SLOW),
        pytest.param("needs_it_as_a_condition", "condition._lock", marks=SLOW),
        pytest.param("needs_it_for_a_device", "lock_of_device", marks=SLOW),
        pytest.param("needs_it", "compile_lock", marks=SLOW),
        pytest.param("needs_it_on_a_class", "Backend.lock", marks=SLOW),
        pytest.param("needs_it_through_bound_methods", "compile_lock", marks=SLOW),
    ],
)
def test_a_python_lock_that_hides_a_race_is_needed_for_that_state(examine, function, name):
    result = examine(f"{TOYS}:{function}")
    [lock] = result.locks
    assert (result.exit_code, lock.name, lock.needed) == (0, f"{TOYS}.{name}", True), result.advice
    assert lock.guards == (f"{TOYS}.current_job",)
    assert lock.guards[0] in [state.symbol for state in result.shared_state]
    assert lock.share > 0.5
    assert lock.location.startswith(locked_toys.__file__)
    assert "Nothing here calls for a global" not in " ".join(result.advice)
    assert lock.narrower == ("_racy",)


@SLOW
def test_a_native_lock_that_hides_a_race_is_needed_and_no_other_lock_is_lifted(examine, library):
    result = examine(f"{library}:needs_it")
    [lock] = result.locks
    assert (result.exit_code, lock.name, lock.needed) == (0, NATIVE_LOCK, True), result.advice
    assert lock.guards == ("(anonymous namespace)::current_job",)
    line = SOURCE.read_text().partition("whole(compile_lock)")[0].count("\n") + 1
    assert lock.location == f"{SOURCE}:{line}"


@SLOW
def test_a_lock_with_no_symbol_is_lifted_by_its_offset(examine, tmp_path):
    stripped = build(tmp_path / "libstripped.so", "-s", "-O2", "-fno-plt", "-Wl,-z,now")
    [lock] = examine(f"{stripped}:needs_it").locks
    assert (lock.name.partition("+")[0], lock.needed) == (".bss", True)


@SLOW
@pytest.mark.parametrize("language", ["python", "native"])
def test_a_lock_that_guards_nothing_can_go_at_a_measured_speed(examine, library, language):
    spec = f"{TOYS if language == 'python' else library}:does_not_need_it"
    result = examine(spec, ptxstress.run)
    [lock] = result.locks
    assert (result.exit_code, lock.needed, lock.guards) == (0, False, ()), result.advice
    threads = result.widest("threads")
    assert (threads.overlapped, threads.peak, result.safe_threads) == (0, 1, 4)
    assert f"at {lock.speedup:.1f}× serial speed" in result.advice[-1]


@SLOW
@pytest.mark.parametrize(
    ("function", "basis"),
    [("does_not_need_it", "traced"), ("does_not_need_it_but_hides_some_code", "partly-traced")],
)
def test_a_lock_that_can_go_says_whether_the_search_saw_everything(examine, function, basis):
    result = examine(f"{TOYS}:{function}", ptxstress.run)
    [lock] = result.locks
    assert (lock.needed, lock.basis) == (False, basis), result.advice
    assert ("did not see everything" in result.advice[-1]) == (basis != "traced")


def test_a_lock_that_is_held_briefly_is_not_listed(examine):
    assert examine(f"{TOYS}:holds_it_briefly").locks == ()


@SLOW
def test_a_lock_that_cannot_be_lifted_is_never_said_to_be_needless(examine):
    result = examine(f"{TOYS}:cannot_be_rid_of_it")
    [lock] = result.locks
    assert (result.exit_code, lock.needed) == (0, None)
    assert "Nothing shows that it can go: it could not be lifted" in result.advice[-1]


@SLOW
def test_lift_makes_the_verdict_about_the_compiler_without_it(jobs, library):
    options = ("--raw", "--validator", "symbols", "--threads", "4", "--json", "-", jobs)
    ran = command(
        "run", "--llvm", f"{library}:needs_it", "--lift", NATIVE_LOCK, *options, cwd=jobs.parent
    )
    assert (ran.code, ran.result["locks"]) == (1, [])
    assert f"This is with {NATIVE_LOCK} switched off." in ran.text
    threads = next(mode for mode in ran.result["modes"] if mode["mode"] == "threads")
    assert threads["outcomes"]["different"], "stress runs without the lock too"
    assert ptxstress.replay(ran.result["findings"][0]["bundle"]).exit_code == 1


@pytest.mark.parametrize("name", [f"{TOYS}.current_job", "no.such.lock", "lock"])
def test_a_name_that_is_no_lock_is_an_error(examine, name):
    result = examine(f"{TOYS}:needs_it", lift=name)
    assert (result.exit_code, f"--lift {name}: no lock has that name" in result.error) == (2, True)


@SLOW
def test_two_locks_that_stand_in_for_each_other_are_lifted_together(examine):
    [lock] = examine(f"{TOYS}:needs_one_of_two").locks
    assert lock.name == f"{TOYS}.double_lock.inner._lock and {TOYS}.double_lock.outer"
    assert lock.needed
    for name in (lock.name, "double_lock"):
        assert examine(f"{TOYS}:needs_one_of_two", lift=name).exit_code == 1


@pytest.fixture(scope="module", params=["python", "native"])
def program(request, tmp_path_factory):
    if request.param == "python":
        return [sys.executable, locked_toys.__file__], "__main__.compile_lock"
    path, include = tmp_path_factory.mktemp("locked") / "program", ptxstress.get_include()
    flags = "-DPROGRAM", "-g", "-O1", "-pthread", f"-I{include}"
    subprocess.run(["c++", *flags, SOURCE, "-o", path], check=True)
    return ["env", path], NATIVE_LOCK


def run_program(program, function, **options):
    settings = ptxstress.Settings(validators=("symbols",), threads=3, **options)
    return ptxstress.run_program([*program[0], function, "{threads}", "{out}"], settings=settings)


@SLOW
@pytest.mark.parametrize("function", ["needs_it", "does_not_need_it"])
def test_a_programs_lock_is_tried_too(jobs, program, function):
    result = run_program(program, function)
    [lock] = result.locks
    answer = result.exit_code, lock.name, lock.needed
    assert answer == (0, program[1], function == "needs_it"), result.advice
    assert [symbol.endswith("current_job") for symbol in lock.guards] == [True] * lock.needed


@SLOW
def test_lift_holds_for_a_program_and_its_replay(jobs, program):
    result = run_program(program, "needs_it", lift=program[1])
    assert result.exit_code == 1
    assert ptxstress.replay(result.findings[0].bundle).exit_code == 1
    assert "has no such lock" in run_program(program, "needs_it", lift="other_lock").error


@SLOW
@pytest.mark.parametrize("way", ["stock", "function"])
@pytest.mark.parametrize(("spec", "guards"), [("llvmlite==0.36.0", 1), ("llvmlite", 0)])
def test_what_llvmlites_lock_is_for(jobs, monkeypatch, way, spec, guards):
    if way == "function":
        monkeypatch.syspath_prepend(Path(resolve(spec).library).parents[2])
        spec = "tests.support.llvmlite_job:compile_ptx"
    settings = ptxstress.Settings(probes=False, validators=("symbols",), first_race=True)
    result = ptxstress.find_shared_state(
        SAMPLES / "indirect-calls.ll", llvm=spec, settings=settings
    )
    [lock] = result.locks
    assert "llvmlite/binding/ffi.py" in lock.location
    assert (lock.needed, lock.guards) == (bool(guards), ("uniqueCallSite",) * guards), result.advice


@SLOW
def test_every_static_of_one_name_is_lifted(examine, tmp_path):
    (other := tmp_path / "other.cpp").write_text(
        "#include <mutex>\nnamespace { std::mutex compile_lock; }\nauto *p = &compile_lock;"
    )
    library = build(tmp_path / "libtwo.so", "-O1", other)
    result = examine(f"{library}:needs_it", lift=NATIVE_LOCK)
    assert (result.exit_code, len(result.toolchain.lifted)) == (1, 2)


@SLOW
def test_a_programs_lock_is_not_said_to_be_needed_only_at_first(examine):
    result = replace(examine(f"{TOYS}:needs_it"), lock_scope="first-use")
    program = replace(result, toolchain=replace(result.toolchain, kind="program"))
    said = ["only needed until" in " ".join(failures(each)) for each in (result, program)]
    assert said == [True, False]
