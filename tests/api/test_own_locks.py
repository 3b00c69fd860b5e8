"""The lock that the user already has: is it needed, and what for?"""

import subprocess
from pathlib import Path

import pytest

import ptxstress
from tests.support import locked_toys
from tests.support.cli import ROOT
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
    assert "Nothing here calls for" not in " ".join(result.advice)


def test_a_native_lock_that_hides_a_race_is_needed_and_no_other_lock_is_lifted(examine, library):
    result = examine(f"{library}:needs_it")
    [lock] = result.locks
    assert (result.exit_code, lock.name, lock.needed) == (0, NATIVE_LOCK, True), result.advice
    assert lock.guards == ("(anonymous namespace)::current_job",)
    assert lock.location == f"{SOURCE}:12"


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
    assert f"at {lock.speedup:.1f}× serial speed" in result.advice[-1]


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
