"""`exec`, on a program whose faults are known."""

import subprocess
from pathlib import Path

import pytest

import ptxstress
from tests.support import compilers
from tests.support.cli import ptxstress as command

SOURCE = Path(compilers.__file__).with_name("program.c")


def build(path, *flags):
    subprocess.run(["cc", "-g", "-pthread", *flags, SOURCE, "-o", path], check=True)
    return path


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("program") / "my renderer")


@pytest.fixture
def run(program, tmp_path):
    def run(how, runs=None, **settings):
        settings = compilers.quick(tmp_path, threads=4, **settings)
        return ptxstress.run_program(
            [program, how, "{threads}", "{out}"], runs=runs, settings=settings
        )

    return run


@pytest.mark.slow
def test_a_healthy_program_is_cleared_on_stress_alone_through_its_environment(program, tmp_path):
    options = ("--threads", "4", "--validator", "symbols", "--no-audit", "--runs", "70")
    options += ("--json", "-")
    ran = command("exec", *options, "--", program, "healthy", cwd=tmp_path)
    result = ran.result
    assert (ran.code, result["basis"], result["safe_threads"]) == (0, "stress-only", 4)
    assert min(module["threaded"]["overlapped"] for module in result["modules"]) >= 60
    assert "shader 29.ptx" in [module["path"] for module in result["modules"]]
    assert "NO RACE FOUND for my renderer at up to 4 threads" in ran.text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "kind", "note"),
    [
        ("races", "different", ""),
        ("crashes", "crashed", "SIGSEGV"),
        ("exits", "crashed", "exit status 7"),
        ("drops", "missing-file", "did not write shader"),
        ("adds-broken", "extra-file", "is invalid"),
        pytest.param("hangs", "hung", "", marks=pytest.mark.slow),
    ],
)
def test_each_way_to_fail_on_threads_is_a_result_that_replays(run, how, kind, note):
    result = run(how, timeout=2 if how == "hangs" else None)
    [finding] = result.findings
    assert (result.verdict, result.lock_scope, finding.kind) == ("lock-needed", None, kind)
    assert note in " ".join(finding.notes)
    assert "as a function" in result.advice[0]
    if how in ("crashes", "hangs"):
        assert "compile_shader" in {frame.function for each in finding.backtraces for frame in each}
        assert "compile_shader" in (Path(finding.bundle) / "backtraces.txt").read_text()
    replayed = ptxstress.replay(finding.bundle)
    assert (replayed.exit_code, replayed.same_build) == (1, True)


@pytest.mark.slow
def test_a_rebuilt_program_is_another_build_and_clears_the_bundle(run, tmp_path):
    [finding] = run("races").findings
    fixed = build(tmp_path / "fixed", "-DFIXED")
    result = ptxstress.replay(finding.bundle, llvm=str(fixed))
    assert (result.exit_code, result.same_build) == (0, False)


@pytest.mark.parametrize(
    ("how", "code", "words"),
    [
        ("silent", 2, "wrote no .ptx file"),
        ("fails", 2, "with one thread, the program crashed with exit status 1: no scene"),
        ("limited", 2, "at most 2 jobs. If it takes fewer, pass --threads"),
        ("serial", 3, "never had two threads"),
        ("varies", 3, "varies by itself"),
    ],
)
def test_a_program_that_cannot_show_a_race_is_told_so_and_never_cleared(run, how, code, words):
    result = run(how)
    assert result.exit_code == code
    assert words in " ".join((result.error or "", *result.advice))


def test_too_few_runs_give_the_number_and_valid_extra_files_a_warning(run):
    result = run("adds", runs=12)
    assert (result.verdict, [f.severity for f in result.findings]) == ("inconclusive", ["warning"])
    assert "Pass --runs 69." in result.advice[0]


def test_a_program_that_is_not_there_is_an_error(tmp_path):
    ran = command("exec", "--", "./missing", "{out}", cwd=tmp_path)
    assert (ran.code, "./missing" in ran.text) == (2, True)


@pytest.mark.parametrize(("value", "is_the_count"), [("$1", True), ("$(($1 > 1 ? 2 : 1))", False)])
def test_a_wrong_two_is_not_taken_for_the_thread_count_of_an_untraced_program(
    tmp_path, value, is_the_count
):
    ptx = ".version 6.0\n.target sm_70\n.address_size 64\n"
    ptx += f".visible .entry k() {{ .reg .b32 r; mov.u32 r, {value}; ret; }}"
    (script := tmp_path / "compile.sh").write_text(f'echo "{ptx}" > "$2/k.ptx"')
    settings = compilers.quick(tmp_path, threads=2)
    result = ptxstress.run_program(["sh", script, "{threads}", "{out}"], runs=5, settings=settings)
    kinds = {finding.kind for finding in result.findings}
    assert ("thread-count" in kinds, "different" in kinds) == (is_the_count, not is_the_count)
