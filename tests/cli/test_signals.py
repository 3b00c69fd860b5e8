"""However the tool ends, no process is left and no report is half written."""

import json
import os
import select
import signal
import subprocess
import time

import pytest

from tests.support import compilers
from tests.support.cli import COMMAND, ROOT


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "compare"])
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_partial_results_and_no_process(tmp_path, command, sent):
    folder = compilers.write_modules(tmp_path, "one")
    llvm = compilers.spec(compilers.starts_a_child_and_waits)
    arguments = [folder, "--llvm", llvm, "--no-probes", "--timeout", "600", "--json", "report.json"]
    arguments += ["--real-dir", tmp_path]
    with subprocess.Popen(
        [*COMMAND, command, *arguments],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(ROOT), "SIGNALS": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as tool:
        while not (tmp_path / "pids").exists():
            assert tool.poll() is None, tool.stdout.read()
            time.sleep(0.02)
        worker_and_child = [
            os.pidfd_open(int(pid)) for pid in (tmp_path / "pids").read_text().split()
        ]
        tool.send_signal(sent)
        printed = tool.stdout.read()
    for process in worker_and_child:
        assert select.select([process], [], [], 60)[0], "a process outlived the tool"
        os.close(process)
    if sent == signal.SIGKILL:
        assert not (tmp_path / "report.json").exists()
        return
    assert tool.returncode == 130
    assert "partial" in printed
    assert "Traceback" not in printed
    [result] = json.loads((tmp_path / "report.json").read_text())["results"]
    assert (result["verdict"], result["interrupted"]) == ("inconclusive", True)
    assert [module["status"] for module in result["modules"]] == ["used"]
