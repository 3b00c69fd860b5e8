"""Runs a user's pytest session in a process of its own."""

import os
import subprocess
import sys
from dataclasses import dataclass
from xml.etree import ElementTree

from tests.support.cli import ROOT, Ran

QUICK = """
[tool.ptxstress]
threads = 8
compiles = 500
mode = "threads"
validator = ["symbols", "calls"]
no-probes = true
no-audit = true
"""


@dataclass
class Session(Ran):
    outcomes: dict[str, str]
    """By the module's file name, or else by the test's name."""
    messages: dict[str, str]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run_pytest(*arguments, cwd):
    report = cwd / "report.xml"
    report.unlink(missing_ok=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    # Hypothesis is no part of these sessions, and is slow to load.
    fixed = ("-p", "no:hypothesispytest", f"--junitxml={report}", f"--basetemp={cwd / '.temp'}")
    done = subprocess.run(
        [sys.executable, "-P", "-m", "pytest", *fixed, *map(str, arguments)],
        cwd=cwd,
        env={**env, "PYTHONPATH": str(ROOT), "SIGNALS": str(cwd)},
        capture_output=True,
        text=True,
        timeout=3000,
    )
    assert "INTERNALERROR" not in done.stdout and "Traceback" not in done.stderr, done
    outcomes, messages = {}, {}
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        name = case.get("name")
        if name == "thread_safe":
            name = ".".join(case.get("classname").split(".")[-2:])
        outcomes[name] = case[0].tag if len(case) else "passed"
        messages[name] = " ".join("".join(case.itertext()).split())
    return Session(done.returncode, done.stdout, done.stderr, outcomes, messages)
