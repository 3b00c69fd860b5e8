"""A view must behave as the real file system does, and leave the real one alone."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptxstress.files.view import View
from ptxstress.model.settings import CompileOptions
from ptxstress.worker.commands import CommandRunner
from tests.support import file_steps
from tests.support.cli import COMMAND, ROOT

PATHS = st.sampled_from(
    ["a", "d", "d/b", "d/e", "d/e/c", "link", "link/b", "new", "new/n", "d/new", "d/e/../b", "to-a"]
)
STEPS = st.lists(st.tuples(st.sampled_from(sorted(file_steps.STEPS)), PATHS, PATHS), max_size=25)


@pytest.fixture(scope="module")
def runner():
    with CommandRunner() as runner:
        yield runner


def users_files(folder):
    (folder / "d" / "e").mkdir(parents=True)
    for name in ("a", "d/b", "d/e/c"):
        (folder / name).write_text(name)
    (folder / "link").symlink_to("d")
    (folder / "to-a").symlink_to(folder / "a")
    return folder


def fingerprint(folder):
    statuses = ((path, path.lstat()) for path in [folder, *folder.rglob("*")])
    return {path: (each.st_mode, each.st_size, each.st_ctime_ns) for path, each in statuses}


def output_of(runner, command, folder, view=None):
    """It ends with a status of its own, since only what a failing command prints comes back."""
    command = ["sh", "-c", '"$@" && exit 77', "sh", *command]
    death = runner.run(command, timeout=60, folder=str(folder), view=view).death
    assert "exit status 77" in death.explanation, death.stderr
    return death.stderr


def shell(runner, script, folder, view):
    return output_of(runner, ["sh", "-c", script], folder, view).split()


@settings(max_examples=25)
@given(STEPS)
def test_any_steps_give_what_they_would_without_a_view_and_change_nothing(runner, steps):
    with tempfile.TemporaryDirectory() as scratch:
        folder, view = users_files(Path(scratch)), View.create(CompileOptions())
        command = [sys.executable, "-S", file_steps.__file__, json.dumps(steps)]
        before = fingerprint(folder)
        seen = output_of(runner, command, scratch, view)
        view.close()
        assert fingerprint(folder) == before
        assert seen.splitlines() == output_of(runner, command, scratch).splitlines()


def test_a_program_that_is_made_in_a_new_folder_runs_there(runner, tmp_path):
    script = "mkdir -p x/y && cd x/y && cp /bin/pwd here && ./here && ls .. && ls ../.."
    printed = shell(runner, script, tmp_path, View.create(CompileOptions()))
    assert printed == [f"{tmp_path.resolve()}/x/y", "y", "x"]
    assert not list(tmp_path.iterdir())


def test_a_socket_in_a_new_folder_can_be_reached(runner, tmp_path):
    code = (
        "import os, socket as s; os.mkdir(x := 'x' * 100); a = s.socket(s.AF_UNIX); "
        "a.bind(x + '/s'); a.listen(); s.socket(s.AF_UNIX).connect(x + '/s')"
    )
    view = View.create(CompileOptions())
    assert output_of(runner, [sys.executable, "-c", code], tmp_path, view) == ""
    assert not list(tmp_path.iterdir())


def test_hidden_folders_are_empty_and_real_ones_are_written(runner, tmp_path, monkeypatch):
    for name in ("mine", "triton", "real"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "entry").touch()
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton"))
    options = CompileOptions(cache_dirs=(f"{tmp_path}/mine",), real_dirs=(f"{tmp_path}/real",))
    script = "touch mine/new real/new; find . -type f | sort"
    printed = shell(runner, script, tmp_path, View.create(options))
    assert printed == ["./mine/new", "./real/entry", "./real/new"]
    files = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*"))
    assert files == ["mine/entry", "real/entry", "real/new", "triton/entry"]


def test_the_footprint_has_the_writes_to_a_real_folder_and_not_the_reads(runner, tmp_path):
    (real := tmp_path.resolve() / "real").mkdir()
    (real / "old").touch()
    view = View.create(CompileOptions(real_dirs=(str(real),)))
    shell(runner, "cat real/old > /dev/null; ls real; echo > real/new", tmp_path, view)
    assert view.footprint().written == {f"{real}/new"}


def test_a_checkpoint_brings_back_contents_names_and_the_very_files(runner, tmp_path):
    view, look = View.create(CompileOptions()), "cat a d/b kept; ls . d; stat -c %i kept"
    before = shell(runner, f"echo one > kept; {look}", users_files(tmp_path), view)
    saved = view.save()
    shell(runner, "echo two > kept; mv kept other; rm -r d; echo more >> a", tmp_path, view)
    view.restore(saved)
    assert shell(runner, look, tmp_path, view) == before


def test_a_run_that_is_killed_leaves_no_file_behind(tmp_path):
    for name in ("home", "temporary", "signals"):
        (tmp_path / name).mkdir()
    script = 'echo entry > cache; touch "$0"; sleep 600'
    arguments = (
        "--real-dir",
        tmp_path / "signals",
        "--",
        "sh",
        "-c",
        script,
        tmp_path / "signals/up",
    )
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": str(tmp_path / "temporary")}
    with subprocess.Popen(
        [*COMMAND, "exec", *arguments], cwd=tmp_path / "home", env=environment
    ) as tool:
        while not (tmp_path / "signals" / "up").exists():
            assert tool.poll() is None
            time.sleep(0.02)
        assert list((tmp_path / "temporary").rglob("cache"))
        tool.send_signal(signal.SIGKILL)
    end = time.monotonic() + 60
    while list((tmp_path / "temporary").iterdir()):
        assert time.monotonic() < end
        time.sleep(0.02)
    assert not list((tmp_path / "home").iterdir())
