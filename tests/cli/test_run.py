"""The command line as a user meets it."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import compilers, toys
from tests.support.cli import COMMAND, CORPUS, ROOT, SAMPLES, ptxstress

TINY = ("--mode", "serial", "--compiles", "4", "--no-audit", "--llvm", "22")


def test_the_json_of_a_race_follows_the_contract(tmp_path):
    library, jobs = toys.build("scoped-option", tmp_path)
    target = ("--llvm", f"{library}:faulty", "--raw", jobs)
    ran = ptxstress(
        "run", *target, "--seed", "41", "--compiles", "100", "--json", "-", cwd=tmp_path
    )
    assert (ran.code, ran.json["schema_version"]) == (1, 1)
    result = ran.result
    assert (result["verdict"], result["safe_threads"], result["error"]) == ("lock-needed", 1, None)
    assert result["seed"] == 41
    keys = {
        "modules": {"path", "probe", "status", "reason", "threaded", "traced"},
        "modes": {"mode", "workers", "compiles", "overlapped", "seconds", "outcomes", "peak"},
        "findings": {"kind", "severity", "summary", "count", "module", "bundle", "backtraces"},
        "shared_state": {"symbol", "library", "accessors", "class", "memory", "locations"},
    }
    for name, expected in keys.items():
        assert expected <= result[name][0].keys()
    assert result["toolchain"].keys() >= {"spec", "kind", "llvm_version", "library", "sha256"}
    assert {"status", "covered", "total"} <= result["audit"].keys()
    for mode in result["modes"]:
        assert (len(mode["outcomes"]), sum(mode["outcomes"].values())) == (8, mode["compiles"])
    assert (tmp_path / result["findings"][0]["bundle"] / "bundle.json").is_file()


@pytest.mark.slow
def test_the_race_of_llvm_9_reads_well(tmp_path):
    ran = ptxstress(
        "run", "--llvm", "9", "--seed", "41", "--compiles", "100", "--json", "-", cwd=tmp_path
    )
    assert (ran.code, ran.result["settings"]["cpu"]) == (1, "sm_70")
    lines = [line for line in ran.err.splitlines() if not line.startswith("after ")]
    assert len(lines) <= 48, ran.err
    assert max(map(len, lines)) <= 100
    assert len(lines[2]) <= 80 and lines[2].endswith("per s")
    assert "\x1b" not in ran.err
    for phrase in ("seed 41", "Unknown symbol 'prototype_", "LOCK NEEDED for libLLVM-9.so"):
        assert phrase in ran.err


def test_bad_files_are_excluded_and_the_rest_runs(tmp_path):
    (folder := tmp_path / "mixed bag é").mkdir()
    shutil.copy(CORPUS / "switch.ll", folder / "GOOD.LL")
    shutil.copy(SAMPLES / "llvm9-serial.ptx", folder / "output.ll")
    (folder / "empty.ll").touch()
    (folder / "\x1b[31mred.ll").write_text("define oops")
    ran = ptxstress("run", folder.name, *TINY, "--fail-on", "excluded", cwd=tmp_path)
    assert ran.code == 1
    assert "4 modules + 4 probes, 3 excluded" in ran.text
    assert "\\x1b[31mred.ll: does not parse" in ran.text
    assert re.search(r"output\.ll: .*PTX", ran.text)


def test_probes_do_not_make_up_for_having_no_usable_module(tmp_path):
    (tmp_path / "empty.ll").touch()
    ran = ptxstress("run", "empty.ll", *TINY, "--json", "-", cwd=tmp_path)
    assert (ran.code, ran.result["verdict"]) == (2, None)
    assert ran.err == "ptxstress: error: no module is usable: empty.ll: it is empty\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.ll"], "missing.ll"),
        (["--llvm", "llvmlite==0.33.0"], "llvmlite==0.33.0: this LLVM was built without the NVPTX"),
        (["--llvm", "22", "--cpu", "sm_1"], "--cpu sm_1 cannot be honoured"),
        (["--llvm", "no.such.module:compile"], "No module named"),
        (["--llvm", "json:nothing"], "json has no function 'nothing'"),
        (["--threads", "100000"], "--threads must be between 1 and 1,024"),
        (["--time", "nan"], "--time must be a number of seconds"),
        (["--mode", "warp"], "choose from serial, threads"),
        (["--out", "/dev/null"], "--out /dev/null is not a folder"),
        (["--json", "/dev/null/r"], "cannot write /dev/null/r: Not a directory"),
        (["--no-probes"], "nothing to compile"),
        (["--llvm", "9,14"], "`ptxstress compare` takes several"),
        (["--json", ""], "the name of the json file is empty"),
        (["--json", "."], "cannot write .: Is a directory"),
        (["--json", "/proc/nope/r.json"], "cannot write /proc/nope/r.json"),
        (["--json", "r", "--html", "./r"], "two reports cannot both go to r"),
    ],
)
def test_what_cannot_run_is_one_sentence_and_exit_2(tmp_path, arguments, message):
    ran = ptxstress("run", *arguments, cwd=tmp_path)
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err


def test_the_options_load_with_a_click_whose_types_are_not_generic():
    code = "import click; click.ParamType.__class_getitem__ = None; import ptxstress.cli.compare"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_misspelt_command_gets_the_nearest(tmp_path):
    ran = ptxstress("comapre", cwd=tmp_path)
    assert ran.code == 2
    assert "Did you mean 'compare'?" in ran.err


@pytest.mark.parametrize(("name", "warned"), [("shared-context", True), ("drift", False)])
def test_failing_on_a_hazard_is_not_ignored_in_silence(tmp_path, name, warned):
    ran = ptxstress("run", "missing.ll", "--fail-on", name, cwd=tmp_path)
    assert ("use `ptxstress hazards`" in ran.err) == warned


def test_a_time_budget_replaces_the_count(tmp_path):
    folder = compilers.write_modules(tmp_path, "one")
    llvm = compilers.spec(compilers.healthy)
    arguments = ("--no-probes", "--llvm", llvm, "--time", "0.001", "--json", "-")
    ran = ptxstress("run", folder, *arguments, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)})
    assert (ran.code, ran.result["modes"]) == (3, [])


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_progress_and_colour_unless_no_color(tmp_path, no_color):
    ours, theirs = pty.openpty()
    env = {**os.environ, "NO_COLOR": no_color, "TERM": "xterm"}
    with subprocess.Popen(
        [*COMMAND, "run", *TINY], cwd=tmp_path, env=env, stdout=theirs, stderr=theirs
    ):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):
            while True:
                shown += os.read(ours, 1 << 16)
    os.close(ours)
    assert b"starting" in shown or b"serial \x1b" in shown or "━".encode() in shown
    assert bool(re.search(rb"\x1b\[3[1-6]m", shown)) == (not no_color)


def test_a_closed_pipe_loses_neither_the_report_nor_the_exit_code(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "run", *TINY, "--json", "report.json"]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (3, b"")
    assert json.loads((tmp_path / "report.json").read_text())["results"][0]["modes"]


def test_a_full_disk_keeps_the_earlier_report_and_still_prints_the_verdict(tmp_path):
    (tmp_path / "report.json").write_text(earlier := '{"schema_version": 1}')
    limit = ("sh", "-c", 'ulimit -f 2; exec "$@"', "sh")
    ran = ptxstress("run", *TINY, "--json", "report.json", cwd=tmp_path, prefix=limit)
    assert ran.code == 2
    assert "INCONCLUSIVE" in ran.out
    assert "cannot write report.json" in ran.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.json": earlier}


@pytest.mark.parametrize(
    ("flag", "file", "why"),
    [
        ("--json", "jobs/first", "is one of the inputs"),
        ("--json", "link", "is one of the inputs"),
        ("--json", "jobs/earlier.json", "is one of the inputs"),
        ("--html", "mine.so", "holds something else"),
        ("--junit", "notes.xml", "holds something else"),
    ],
)
def test_a_report_replaces_neither_an_input_nor_any_other_file(tmp_path, flag, file, why):
    (tmp_path / "jobs").mkdir()
    contents = {"jobs/first": "1", "jobs/earlier.json": '{"schema_version": 1}'}
    contents |= {"mine.so": "\x7fELF", "notes.xml": "<notes/>"}
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    (tmp_path / "link").hardlink_to(tmp_path / "jobs/first")
    ran = ptxstress("locate", "--llvm", "./mine.so:f", "--raw", flag, file, "jobs", cwd=tmp_path)
    assert (ran.code, why in ran.err) == (2, True), ran.err
    assert {name: (tmp_path / name).read_text() for name in contents} == contents


def test_a_report_replaces_an_earlier_one_or_an_empty_file(tmp_path):
    reports = [word for name in ("json", "junit", "html", "dot") for word in (f"--{name}", name)]
    (tmp_path / "json").touch()
    assert [ptxstress("run", *TINY, *reports, cwd=tmp_path).code for _ in range(2)] == [3, 3]


def test_an_ascii_terminal_gets_no_traceback(tmp_path):
    ran = ptxstress("run", *TINY, cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert (ran.code, "INCONCLUSIVE" in ran.out) == (3, True)


def test_help_lists_every_command_and_imports_nothing_heavy():
    program = (
        "import sys; from ptxstress.cli import main; main(['--help'], standalone_mode=False); "
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    commands = "run exec compare validate diff locate replay reduce hazards capture toolchain"
    assert set(commands.split()) <= set(done.stdout.split())
    heavy = {"rich", "networkx", "llvmlite", "rattler", "jinja2", "ptxstress.api", "subprocess"}
    assert heavy.isdisjoint(done.stderr.split())


@pytest.mark.slow
def test_one_core_is_enough_to_catch_the_race(tmp_path):
    one_core = ("taskset", "--cpu-list", str(min(os.sched_getaffinity(0))))
    ran = ptxstress(
        *("run", "--llvm", "9", "--compiles", "50", "--first-race", "--json", "-"),
        cwd=tmp_path,
        prefix=one_core,
    )
    assert (ran.result["cores"], ran.result["verdict"]) == (1, "lock-needed")
