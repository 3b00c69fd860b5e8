"""How the captured program is started, left alone and reported on."""

import os
import signal
import subprocess
import sys

import pytest

from ptxstress.capture.session import capture
from ptxstress.model.errors import UsageError

PTXSTRESS = [sys.executable, "-c", "from ptxstress.cli import main; main()"]

# Reports each signal that arrives, until SIGUSR2 ends it.
COUNT_SIGNALS = """
import signal, sys
signals = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
print("ready", flush=True)
while (number := signal.sigwait(signals)) != signal.SIGUSR2:
    print(number.name, flush=True)
sys.exit(7)
"""


def command_line(folder, code, *arguments):
    return [*PTXSTRESS, "capture", "--to", folder, "--", sys.executable, "-c", code, *arguments]


def default_signals():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_streams_arguments_and_exit_code_pass_through(tmp_path):
    code = (
        "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read()); "
        "print(sys.argv[1:], file=sys.stderr); sys.exit(42)"
    )
    result = subprocess.run(
        command_line(tmp_path, code, "--to", "a b;$c", "--", "--help"),
        input=b"\xff\x00\r\n",
        capture_output=True,
    )
    assert (result.returncode, result.stdout) == (42, b"\xff\x00\r\n")
    assert result.stderr.decode().splitlines() == [
        "['--to', 'a b;$c', '--', '--help']",
        "ptxstress: captured nothing: the program never loaded numba.cuda, Triton or Warp, "
        "or ran Numba's simulator.",
    ]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGPIPE])
def test_death_by_signal_passes_through(tmp_path, number):
    code = f"import signal as s; s.signal({number:d}, s.SIG_DFL); s.raise_signal({number:d})"
    result = subprocess.run(command_line(tmp_path, code), capture_output=True)
    assert result.returncode == -number


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to-ptxstress", "to-the-group"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_the_program_gets_a_signal_exactly_once(tmp_path, send, number):
    with subprocess.Popen(
        command_line(tmp_path, COUNT_SIGNALS),
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=default_signals,
    ) as process:
        assert process.stdout.readline() == "ready\n"
        send(process.pid, number)
        assert process.stdout.readline() == f"{number.name}\n"
        process.send_signal(signal.SIGUSR2)
        assert process.stdout.read() == ""
    assert process.returncode == 7


def test_the_programs_own_sitecustomize_and_path_are_kept(tmp_path, monkeypatch, capfd):
    (tmp_path / "sitecustomize.py").write_text("print('customised'); OWN = True")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = [
        sys.executable,
        "-c",
        "import sys, sitecustomize as s; print(s.OWN, [p for p in sys.path if p[-5:] != '/hook'])",
    ]
    subprocess.run(command, check=True)
    alone = capfd.readouterr()
    assert capture(command, tmp_path / "out").returncode == 0
    assert capfd.readouterr() == alone
    assert alone.out.startswith("customised\nTrue")


def test_a_child_whose_path_is_made_from_its_parents_has_the_hook(tmp_path):
    child = "import sys; sys.exit('_ptxstress_injected.recording' not in sys.modules)"
    code = (
        "import os, subprocess, sys; os.environ['PYTHONPATH'] = os.pathsep.join(sys.path); "
        f"sys.exit(subprocess.call([sys.executable, '-c', {child!r}]))"
    )
    assert capture([sys.executable, "-c", code], tmp_path).returncode == 0


def test_a_python_that_ignores_the_hook_is_named_as_the_cause(tmp_path):
    result = capture([sys.executable, "-I", "-c", "pass"], tmp_path)
    assert "no Python loaded the hook" in result.why_empty


def test_an_unfamiliar_numba_still_runs(tmp_path, monkeypatch):
    package = tmp_path / "numba/cuda/cudadrv"
    package.mkdir(parents=True)
    (tmp_path / "numba/__init__.py").touch()
    (package / "nvvm.py").touch()
    monkeypatch.chdir(tmp_path)
    result = capture([sys.executable, "-c", "import numba.cuda.cudadrv.nvvm"], tmp_path / "out")
    assert result.returncode == 0
    assert "has no CompilationUnit" in result.why_empty


def test_a_missing_command_is_one_sentence(tmp_path):
    result = subprocess.run(
        [*PTXSTRESS, "capture", "--to", tmp_path, "--", tmp_path / "absent"],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 2
    assert "no such command" in result.stderr
    assert "Traceback" not in result.stderr


def test_no_command(tmp_path):
    with pytest.raises(UsageError, match="Name the program"):
        capture([], tmp_path)


def test_a_command_that_is_not_executable(tmp_path):
    (tmp_path / "app.py").touch()
    with pytest.raises(UsageError, match=r"Cannot run .*app\.py.*Permission denied"):
        capture([str(tmp_path / "app.py")], tmp_path)


@pytest.mark.parametrize("folder", ["file", "file/below"])
def test_an_unwritable_folder_stops_the_program_from_starting(tmp_path, folder):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match=f"Cannot write to .*{folder}"):
        capture(["touch", str(tmp_path / "ran")], tmp_path / folder)
    assert not (tmp_path / "ran").exists()
