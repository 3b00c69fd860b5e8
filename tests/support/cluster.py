"""A real Dask scheduler and workers on loopback, and compile functions that steer a test."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.support import compilers
from tests.support.cli import COMMAND, ROOT, Ran

PATIENCE = 300

_WAIT_AT_FIRST_COMPILE = """
import os, sys, time
if "ptxstress.worker.main" in " ".join(sys.orig_argv):
    if os.environ.get("INSIDE_JOB"):
        open(os.environ["SIGNALS"] + "/stalled", "w").close()
        time.sleep(3600)
    os.environ["INSIDE_JOB"] = "1"
"""


def until(condition):
    """Wait for a condition that the test has made certain, and return its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited event never came"
        time.sleep(0.03)
    return value


class Cluster:
    """Each process has a working folder of its own. The scheduler cannot import ptxstress."""

    def __init__(self, folder):
        self.folder, self._processes = folder, []
        self.signals, self.home = self._new("signals"), self._new("client")
        # Workers are checked against the client's sources, which must not change meanwhile.
        self._package = self.copy_of_package("installed")
        contact = folder / "scheduler.json"
        self.scheduler = self._dask(
            "scheduler",
            *("scheduler", "--port", "0", "--scheduler-file", contact),
            first_on_path=self.broken_package(),
        )
        until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        self.address = json.loads(contact.read_text())["address"]

    def _new(self, name):
        (path := self.folder / name).mkdir(exist_ok=True)
        return path

    def copy_of_package(self, name):
        shutil.copytree(ROOT / "ptxstress", self._new(name) / "ptxstress")
        return self.folder / name

    def broken_package(self):
        (self._new("broken") / "ptxstress.py").write_text("raise ImportError('not installed')")
        return self.folder / "broken"

    def stalling_hook(self):
        """With this on a worker's path, its jobs stop for good once they start to compile."""
        (self._new("stalling") / "sitecustomize.py").write_text(_WAIT_AT_FIRST_COMPILE)
        return self.folder / "stalling"

    def _start(self, command, cwd, first_on_path=None, env=None, **streams):
        path = os.pathsep.join(map(str, filter(None, [first_on_path, self._package, ROOT])))
        env = {**os.environ, "PYTHONPATH": path, "SIGNALS": str(self.signals), **(env or {})}
        process = subprocess.Popen(list(map(str, command)), cwd=cwd, env=env, text=True, **streams)
        self._processes.append(process)
        return process

    def _dask(self, name, *arguments, first_on_path=None, env=None):
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        command = (sys.executable, "-m", "dask", *arguments, *local)
        with (self.folder / f"{name}.log").open("w") as log:
            return self._start(
                command,
                self._new(name),
                first_on_path,
                {"NAME": name, **(env or {})},
                stdout=log,
                stderr=log,
            )

    def add_worker(self, name, first_on_path=None, nanny=False, env=None):
        """A worker with threads to spare and no resources, returned once it has joined."""
        arguments = (
            "worker",
            self.address,
            "--nanny" if nanny else "--no-nanny",
            "--nthreads",
            "4",
        )
        worker = self._dask(
            name,
            *arguments,
            "--local-directory",
            self.folder / name,
            first_on_path=first_on_path,
            env=env,
        )
        log = self.folder / f"{name}.log"
        until(lambda: "Registered to" in log.read_text() or worker.poll() is not None)
        assert worker.poll() is None, log.read_text()
        return worker

    def start_compare(self, *arguments, env=None):
        command = (*COMMAND, "compare", "--scheduler", self.address, "--json", "-", *arguments)
        command += ("--real-dir", self.signals)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return self._start(command, self.home, env=env, **pipes)

    def await_signal(self, name, client):
        until(lambda: (self.signals / name).exists() or client.poll() is not None)
        assert (self.signals / name).exists(), finish(client).text
        return (self.signals / name).read_text()

    def close(self):
        for process in reversed(self._processes):
            process.kill()
            process.communicate()


def finish(client):
    out, err = client.communicate(timeout=PATIENCE)
    assert "Traceback" not in err, err
    return Ran(client.returncode, out, err)


def _signals():
    return Path(os.environ["SIGNALS"])


def _visit(job, ir):
    """Log which job compiles on which worker, and go on only once two workers are at work."""
    with (_signals() / "log").open("a") as log:
        log.write(f"{os.environ['NAME']} {job}\n")
    until(lambda: len(set((_signals() / "log").read_text().split()[::2])) > 1)
    return compilers.healthy(ir)


def first(ir):
    return _visit("first", ir)


def second(ir):
    return _visit("second", ir)


def third(ir):
    return _visit("third", ir)


def fourth(ir):
    return _visit("fourth", ir)


def notes_its_environment(ir):
    (_signals() / f"environment-{os.getpid()}").write_text(" ".join(os.environ))
    return compilers.healthy(ir)


def kills_its_job(ir):
    """Has the job's process killed, as a lack of memory would."""
    with (_signals() / "killings").open("a") as log:
        log.write(".")
    # A baseline is compiled in a fork of a worker, and the worker leads the process group.
    status = Path(f"/proc/{os.getpgrp()}/status").read_text()
    os.kill(int(status.partition("PPid:")[2].split()[0]), 9)
    time.sleep(3600)
