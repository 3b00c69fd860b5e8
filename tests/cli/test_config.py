from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import click
import pytest

from ptxstress.cli import main
from ptxstress.cli.config import configurable
from ptxstress.inputs.settings_keys import COMMANDS, KEYS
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


def plain(name):
    return import_module(f"ptxstress.cli.{name}").command


@pytest.fixture
def parse(tmp_path, monkeypatch):
    """The values that a command would be called with, in a project that has `FILE`."""
    (tmp_path / "pyproject.toml").write_text(FILE)
    monkeypatch.chdir(tmp_path)

    def parse(name, *arguments):
        command = configurable(plain(name))
        command.callback = lambda **values: values
        return command.main(list(arguments), standalone_mode=False)

    return parse


def test_the_file_fills_in_options_and_says_so(parse, capsys):
    values = parse("run")
    assert (values["paths"], values["llvm"], values["threads"]) == (("kernels",), "14", (2, 8))
    assert (values["no_probes"], values["time"], values["html_file"]) == (True, 30, "report.html")
    assert "pyproject.toml sets paths, llvm, threads" in capsys.readouterr().err
    values = parse("compare")
    assert (values["llvm"], values["opts"]) == (("9", "20..22"), (0, 3))


def test_the_command_line_wins_even_with_a_default_value(parse):
    values = parse("run", "a.ll", "--llvm", "llvmlite", "--probes", "--fail-on", "drift")
    assert (values["paths"], values["llvm"]) == (("a.ll",), "llvmlite")
    assert (values["no_probes"], values["fail_on"], values["time"]) == (False, ("drift",), 30)


def test_no_config_ignores_the_file(parse, capsys):
    values = parse("run", "--no-config")
    assert (values["paths"], values["llvm"], values["no_probes"]) == ((), "llvmlite", False)
    assert not capsys.readouterr().err
    with pytest.raises(click.MissingParameter):
        parse("compare", "--no-config")


def test_hazards_keeps_its_own_number_of_threads(parse):
    values = parse("hazards")
    assert (values["llvm"], values["threads"]) == (
        ("14",),
        parse("hazards", "--no-config")["threads"],
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_a_key_and_every_key_an_option(name):
    options = {param.opts[0].removeprefix("--") for param in plain(name).params}
    keys = {key for key, facts in KEYS.items() if name in facts.commands + facts.on_request}
    assert keys == options - ({"paths", "old", "new"} if name in ("validate", "diff") else set())
    assert main.get_command(None, name).params[-1].name == "no_config"


def test_a_broken_file_stops_a_run_but_not_help(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.ptxstress\n")
    ran = ptxstress("run", cwd=tmp_path)
    assert ran.code == 2
    assert ran.err.startswith("ptxstress: error: pyproject.toml: it is not valid TOML")
    helped = ptxstress("run", "--help", cwd=tmp_path, env={"PYTHONVERBOSE": "1"})
    assert helped.code == 0
    assert "--no-config" in helped.out
    assert "tomllib" not in helped.err


def test_a_real_comparison_from_the_file_alone_writes_every_report(tmp_path):
    (tmp_path / "pyproject.toml").write_text(f"""
        [tool.ptxstress]
        paths = '{SAMPLES / "indirect-calls.ll"}'
        llvm = [9, 22]
        threads = 4
        compiles = 400
        mode = "threads"
        no-probes = true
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
