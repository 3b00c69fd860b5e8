import logging
from pathlib import Path
from xml.etree import ElementTree

import click
import pytest

from ptxstress.cli import compare, main
from ptxstress.model.settings import Settings
from tests.support.cli import SAMPLES, ptxstress

FILE = """
[tool.ptxstress]
paths = ["kernels"]
llvm = 14
threads = [2, 8]
fail-on = ["drift", "excluded"]
no-probes = true
time = 30
html = "report.html"

[tool.ptxstress.compare]
llvm = ["9", "20..22"]
opt = [0, 3]
"""


@pytest.fixture
def parse(tmp_path, monkeypatch):
    """The options that a command would be called with, in a project that has `FILE`."""
    (tmp_path / "pyproject.toml").write_text(FILE)
    monkeypatch.chdir(tmp_path)

    def parse(name, *arguments, callback=lambda chosen, **_: chosen):
        command = main.get_command(None, name)
        monkeypatch.setattr(command, "callback", callback)
        return command.main(list(arguments), standalone_mode=False)

    return parse


def test_the_file_fills_in_options_and_says_so(parse, capsys):
    chosen = parse("run")
    assert (chosen.paths, chosen.compiler) == (("kernels",), "14")
    assert chosen.reports == {"html": "report.html"}
    gates = ("drift", "excluded")
    assert chosen.settings == Settings(threads=(2, 8), probes=False, time=30, fail_on=gates)
    assert "pyproject.toml sets paths, llvm, threads" in capsys.readouterr().err
    chosen = parse("compare")
    assert (chosen.items("llvm"), chosen.items("opt")) == (("9", "20..22"), (0, 3))


def test_the_command_line_wins_even_with_a_default_value(parse):
    chosen = parse("run", "a.ll", "--compiler", "llvmlite", "--probes", "--fail-on", "drift")
    assert (chosen.paths, chosen.compiler) == (("a.ll",), "llvmlite")
    assert chosen.settings == Settings(threads=(2, 8), time=30, fail_on=("drift",))


def test_no_config_ignores_the_file(parse, capsys):
    chosen = parse("run", "--no-config")
    assert (chosen.values, chosen.compiler, chosen.settings) == ({}, "llvmlite", Settings())
    assert not capsys.readouterr().err
    with pytest.raises(
        click.MissingParameter,
    ):
        main.get_command(None, "compare").main(["--no-config"], standalone_mode=False)


def test_hazards_keeps_its_own_number_of_threads(parse):
    chosen = parse("hazards")
    assert (chosen.llvm, "threads" in chosen.values) == ("14", False)


def test_a_pattern_keeps_its_commas_and_zero_is_a_value(parse):
    settings = parse("locate", "--raw", "--ignore-names", r"_\d{1,3}", "--opt", "0").settings
    assert (settings.raw, settings.ignore_names, settings.opt) == (True, (r"_\d{1,3}",), 0)


@pytest.mark.parametrize(("flags", "shown"), [((), False), (("-v",), True)])
def test_the_log_shows_on_request_and_cannot_steer_a_terminal(parse, capsys, flags, shown):
    def work(chosen):
        logging.getLogger("ptxstress.trials").info("compiled %s", "\x1b[2J.ll")

    parse("run", *flags, callback=work)
    assert (" s  trials: compiled \\x1b[2J.ll\n" in capsys.readouterr().err) == shown


def test_a_broken_file_stops_a_run_but_not_help(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.ptxstress\n")
    ran = ptxstress("run", cwd=tmp_path)
    assert ran.code == 2
    assert ran.err.startswith("ptxstress: error: pyproject.toml: it is not valid TOML")
    helped = ptxstress("run", "--help", cwd=tmp_path, env={"PYTHONVERBOSE": "1"})
    assert helped.code == 0
    assert "--no-config" in helped.out
    assert "tomllib" not in helped.err


@pytest.mark.slow
def test_a_real_comparison_from_the_file_alone_writes_every_report(tmp_path):
    (tmp_path / "pyproject.toml").write_text(f"""
        [tool.ptxstress]
        paths = '{SAMPLES / "indirect-calls.ll"}'
        llvm = [9, 22]
        threads = 4
        compiles = 400
        mode = "threads"
        no-probes = true
        first-race = true
        junit = "reports/junit.xml"
        html = "reports/page.html"
        policy = "reports/lock.cmake"
    """)
    (tmp_path / "src").mkdir()
    ran = ptxstress("compare", "--json", "-", cwd=tmp_path / "src")
    racy, other = ran.json["results"]
    assert (ran.code, racy["verdict"]) == (1, "lock-needed")
    reports = {path.name: path.read_text("utf-8") for path in Path(tmp_path, "reports").iterdir()}
    suites = ElementTree.fromstring(reports["junit.xml"].encode())
    assert [suite.get("failures") for suite in suites] == ["1", "0"]
    assert "LOCK NEEDED" in reports["page.html"]
    assert ('"^(22)$"' in reports["lock.cmake"]) == (other["verdict"] == "no-race-found")


def test_a_repeated_axis_of_a_comparison_adds_up():
    with compare.command.make_context("compare", ["--cpu", "sm_70,sm_75", "--cpu=sm_80"]) as given:
        assert given.params["cpu"] == ("sm_70", "sm_75", "sm_80")
