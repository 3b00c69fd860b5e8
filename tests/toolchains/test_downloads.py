import os
import resource
import select
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ptxstress.model.errors import ToolchainError
from ptxstress.toolchains import cache, conda
from ptxstress.toolchains.resolve import resolve
from tests.support import mirrors

RESOLVE = """
import sys
from ptxstress.model.errors import ToolchainError
from ptxstress.toolchains.resolve import resolve
try:
    resolve(sys.argv[1])
except ToolchainError as error:
    sys.exit(str(error))
"""


def cached():
    return [entry.release.spec for entry in cache.entries()]


def assert_nothing_is_left():
    assert not list(cache.root().glob("toolchains/*"))
    assert not list(cache.root().glob("staging/*"))


def refusal(spec):
    with pytest.raises(ToolchainError) as caught:
        resolve(spec)
    assert "\n" not in str(caught.value)
    assert_nothing_is_left()
    return str(caught.value)


def test_llvm_is_downloaded_once_with_progress_and_its_final_prefix(mirror, go_offline):
    steps = []
    toolchain = resolve("14", lambda *step: steps.append(step))
    prefix = Path(toolchain.library).parent.parent
    assert Path(toolchain.library).read_bytes().endswith(b"14.0.6")
    assert (prefix / "where").read_text() == str(prefix)
    step, done, total = steps[-1]
    assert step == "downloading LLVM 14.0.6"
    assert done == total > 0
    go_offline()
    assert resolve("14") == toolchain
    assert resolve("14.0.6").library == toolchain.library
    assert len(mirror.downloads) == 1


def test_an_exact_version_lies_beside_the_newest(mirror):
    newest, exact = resolve("14"), resolve("14.0.0")
    assert Path(exact.library).read_bytes().endswith(b"14.0.0")
    assert resolve("14") == newest
    assert cached() == ["14.0.0", "14.0.6"]


def test_llvmlite_for_another_python_is_downloaded_once(mirror, go_offline, tmp_path, monkeypatch):
    (tmp_path / "constraints.txt").write_text("llvmlite==0.44.0\n")
    monkeypatch.setenv("PIP_CONSTRAINT", str(tmp_path / "constraints.txt"))
    toolchain = resolve("llvmlite==0.36.0")
    assert toolchain.kind == "llvmlite"
    assert toolchain.library.endswith("/llvmlite/binding/libllvmlite.so")
    go_offline()
    assert resolve("llvmlite==0.36").library == toolchain.library


@pytest.mark.parametrize(
    ("spec", "offer"),
    [("99", "9, 14."), ("14.0.3", "14.0.0, 14.0.6."), ("llvmlite==0.99.0", "0.36.0, 0.44.0.")],
)
def test_an_unknown_version_lists_those_that_exist(mirror, spec, offer):
    assert refusal(spec).endswith(f"it has {offer}")


@pytest.mark.parametrize("spec", ["9", "llvmlite==0.36.0"])
def test_a_mirror_that_is_down(home, go_offline, spec):
    go_offline()
    message = refusal(spec)
    assert "could not be downloaded" in message
    assert "refused" in message
    assert "hunter2" not in message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "pattern"), [("9", "libllvm9-*"), ("llvmlite==0.44.0", "llvmlite-0.44*")]
)
def test_a_damaged_download(mirror, published, spec, pattern):
    (package,) = published.rglob(pattern)
    package.write_bytes(package.read_bytes()[:200])
    assert "could not be downloaded" in refusal(spec)


def test_a_private_authority_is_trusted_only_when_the_user_says_so(home, published, tmp_path):
    authority = mirrors.write_certificates(tmp_path)
    with mirrors.serve(published, certificates=tmp_path) as server:
        settings = f"channel_alias: {server.url}\n"
        (home / ".condarc").write_text(settings)
        assert "certificate" in refusal("9")
        (home / ".condarc").write_text(f"{settings}ssl_verify: {authority}\n")
        resolve("9")
        (home / ".condarc").write_text(f"{settings}ssl_verify: false\n")
        resolve("14")
    assert cached() == ["9.0.1", "14.0.6"]


def test_two_runs_at_once_share_one_download(mirror):
    waiting = threading.Event()
    mirror.may_send.clear()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(resolve, "14")
        assert mirror.download_started.wait(120)
        second = pool.submit(
            resolve, "14.0.6", lambda step, *_: "waiting" in step and waiting.set()
        )
        assert waiting.wait(120)
        assert cached() == []
        mirror.may_send.set()
    assert first.result().library == second.result().library
    assert len(mirror.downloads) == 1


@pytest.mark.parametrize("spec", ["9.0.1", "llvmlite==0.44.0"])
def test_a_kill_midway_leaves_no_toolchain_and_no_process(mirror, spec):
    mirror.may_send.clear()
    with subprocess.Popen([sys.executable, "-c", RESOLVE, spec]) as run:
        assert mirror.download_started.wait(120)
        (child,) = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        downloader = os.pidfd_open(int(child))
        run.kill()
    assert select.select([downloader], [], [], 120)[0]
    os.close(downloader)
    assert cached() == []
    mirror.may_send.set()
    resolve(spec)
    assert cached() == [spec]
    assert not list(cache.root().glob("staging/*"))


def test_a_download_that_stands_still_is_given_up(mirror, monkeypatch):
    monkeypatch.setattr(conda, "PATIENCE_SECONDS", 0.2)
    mirror.may_send.clear()
    assert "nothing arrived" in refusal("9")


def test_an_interrupt_leaves_nothing(mirror):
    def interrupt(step, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        resolve("9", interrupt)
    assert_nothing_is_left()


@pytest.mark.parametrize("spec", ["9", "llvmlite==0.44.0"])
def test_writes_that_fail_midway_leave_nothing(mirror, library, spec):
    limit = len(library) // 2
    run = subprocess.run(
        [sys.executable, "-B", "-c", RESOLVE, spec],
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )
    assert "File too large" in run.stderr
    assert run.stderr.count("\n") == 1
    assert_nothing_is_left()


def test_a_cache_that_cannot_be_written(mirror):
    Path(os.environ["PTXSTRESS_CACHE"]).write_text("a file")
    assert "set PTXSTRESS_CACHE" in refusal("9")


def test_a_damaged_toolchain_is_replaced(mirror):
    toolchain = resolve("9")
    Path(toolchain.library).write_bytes(b"cut short")
    assert cached() == []
    assert resolve("9") == toolchain


def test_a_cache_can_be_moved(mirror, go_offline, tmp_path, monkeypatch):
    digest = resolve("9").sha256
    monkeypatch.setenv("PTXSTRESS_CACHE", str(shutil.move(cache.root().parent, tmp_path / "new")))
    go_offline()
    assert resolve("9").sha256 == digest


@pytest.mark.parametrize("status", [401, 403, 503])
def test_an_index_that_answers_with_an_error_is_not_said_to_lack_the_release(mirror, status):
    mirror.status = status
    message = refusal("llvmlite==0.44.0")
    assert "could not be downloaded" in message
    assert str(status) in message


@pytest.mark.parametrize("fault", [{"status_if_missing": 403}, {"cuts": 2}], ids=str)
def test_a_download_gets_past_a_mirrors_quirks(mirror, fault):
    vars(mirror).update(fault)
    assert Path(resolve("9").library).read_bytes().endswith(b"9.0.1")
    assert not mirror.cuts


def test_a_later_mirror_stands_in_for_one_that_fails(home, published):
    with mirrors.serve(published) as broken, mirrors.serve(published) as working:
        broken.status = 401
        urls = [f"{server.url}/conda-forge" for server in (broken, working)]
        (home / ".condarc").write_text(f"mirrored_channels:\n  conda-forge: {urls}")
        resolve("9")
    assert len(working.downloads) == 1


def test_the_proxy_for_a_mirrors_host_is_used(home, published, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("NO_PROXY", "")
    with mirrors.serve(published) as closed, mirrors.serve(published) as proxy:
        closed.status = 401
        proxies = {"http": closed.url, "http://127.0.0.1": proxy.url}
        (home / ".condarc").write_text(f"channel_alias: {closed.url}\nproxy_servers: {proxies}")
        resolve("9")
    assert len(proxy.downloads) == 1


def test_a_toolchain_that_has_lost_any_file_is_replaced(mirror):
    library = Path(resolve("llvmlite==0.44.0").library)
    lost = next(path for path in library.parents[1].rglob("*.py"))
    lost.unlink()
    assert resolve("llvmlite==0.44.0").library == str(library)
    assert lost.exists()
