"""``compare --scheduler`` against a real scheduler and real workers."""

import itertools
import os
import platform
import re
import signal
import socket
import sys
from dataclasses import replace

import psutil
import pytest

from ptxstress import PtxstressError, compare
from ptxstress.cluster.dispatch import ATTEMPTS
from ptxstress.cluster.link import WAIT_VARIABLE
from ptxstress.cluster.remote import describe
from ptxstress.toolchains.resolve import resolve
from tests.support import cluster as steering
from tests.support import compilers, locked_toys
from tests.support.cli import SAMPLES, ptxstress
from tests.support.cluster import Cluster, finish, until

STATIC = ("--validator", "symbols", "--validator", "calls")
FUNCTIONS = (*STATIC, "--no-probes", "--no-audit", "--mode", "threads", "--threads", "8")
ONE_MODULE = (str(SAMPLES / "indirect-calls.ll"), "--no-probes")
LLVMS = (*ONE_MODULE, *STATIC, "--llvm", "9,22", "--mode", "threads", "--compiles", "600")
LLVMS += ("--first-race",)
LOCAL_ANSWER = (1, [("9", "lock-needed", 1), ("22", "no-race-found", 16)])


@pytest.fixture
def cluster(tmp_path):
    cluster = Cluster(tmp_path)
    yield cluster
    cluster.close()


def start(cluster, *functions, compiles=20, env=None):
    if not (cluster.home / "modules").exists():
        compilers.write_modules(cluster.home, "one", "two")
    specs = ",".join(f"{function.__module__}:{function.__name__}" for function in functions)
    arguments = ("modules", "--llvm", specs, "--compiles", compiles, *FUNCTIONS)
    return cluster.start_compare(*arguments, env=env)


def verdicts(ran):
    return [(r["toolchain"]["spec"], r["verdict"], r["safe_threads"]) for r in ran.json["results"]]


def kinds(row):
    return {finding["kind"] for finding in row["findings"]}


def turns(cluster):
    """The jobs, each as often as a worker took it up after compiling for another."""
    log = [line.split() for line in (cluster.signals / "log").read_text().splitlines()]
    return sorted(
        job
        for worker in "ab"
        for job, _ in itertools.groupby(job for name, job in log if name == worker)
    )


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def await_end(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert processes
    until(lambda: all(map(has_ended, processes)))


@pytest.mark.slow
def test_the_answer_that_the_cluster_must_give_is_that_of_a_local_run(tmp_path):
    local = ptxstress("compare", *LLVMS, "--json", "-", cwd=tmp_path)
    assert (local.code, verdicts(local)) == LOCAL_ANSWER


@pytest.mark.slow
@pytest.mark.parametrize("kill", [True, False])
def test_two_workers_give_the_verdicts_of_a_local_run(cluster, tmp_path, kill):
    resolve("9"), resolve("22")
    victim = cluster.add_worker("a", cluster.stalling_hook() if kill else None)
    cluster.add_worker("b")
    client = cluster.start_compare(*LLVMS, "--out", "here")
    if kill:
        cluster.await_signal("stalled", client)
        job = descendants(victim)
        victim.kill()
        await_end(job)
    remote = finish(client)
    assert (remote.code, verdicts(remote)) == LOCAL_ANSWER
    for row in remote.json["results"]:
        assert [mode["compiles"] for mode in row["modes"] if mode["mode"] == "threads"] == [600]
        assert (row["machine"], row["settings"]["out"]) == (platform.node(), "here")
    fetched = remote.json["results"][0]["findings"][0]["bundle"]
    assert fetched.startswith("here/0001/")
    assert not list((tmp_path / "b").rglob("bundle.json"))
    assert ptxstress("replay", fetched, "--times", "1", cwd=cluster.home).code == 1


@pytest.mark.slow
def test_the_bundle_that_shows_a_lock_to_be_needed_comes_back_too(cluster):
    cluster.add_worker("a")
    (cluster.home / "jobs").mkdir()
    for number in "123":
        (cluster.home / "jobs" / number).write_text(number)
    spec, options = f"{locked_toys.__name__}:needs_it", ("--raw", "--threads", "4", *STATIC)
    remote = finish(cluster.start_compare("jobs", "--llvm", spec, *options, "--out", "my bundles"))
    [row] = remote.json["results"]
    for sentences in (row["advice"], row["locks"][0]["failures"]):
        [bundle] = re.findall(r"\(ptxstress replay '(my bundles/.*?)'\)", " ".join(sentences))
        assert (cluster.home / bundle / "bundle.json").is_file()


@pytest.mark.slow
def test_each_worker_runs_one_job_at_a_time_and_none_stays_idle(cluster):
    cluster.add_worker("a")
    cluster.add_worker("b")
    ran = finish(start(cluster, steering.first, steering.second, steering.third, steering.fourth))
    assert turns(cluster) == ["first", "fourth", "second", "third"]
    rows = ran.json["results"]
    assert [row["error"] for row in rows] == [None] * 4
    assert kinds(rows[0]) == kinds(rows[1]) == {"shared-cores"}


@pytest.mark.slow
def test_the_jobs_of_two_clients_take_turns_on_a_worker(cluster):
    cluster.add_worker("a")
    pairs = ((steering.first, steering.second), (steering.third, steering.fourth))
    clients = [start(cluster, *pair) for pair in pairs]
    cluster.await_signal("log", clients[0])
    cluster.add_worker("b")
    assert [finish(client).code for client in clients] == [3, 3]
    assert turns(cluster) == ["first", "fourth", "second", "third"]


@pytest.mark.slow
def test_a_job_that_is_killed_again_and_again_is_one_error_row(cluster):
    cluster.add_worker("a")
    ran = finish(start(cluster, steering.kills_its_job, compilers.healthy, compiles=600))
    lost, healthy = ran.json["results"]
    assert (ran.code, lost["verdict"]) == (2, None)
    assert f"lost with its worker {ATTEMPTS} times" in lost["error"]
    assert (cluster.signals / "killings").read_text() == "." * ATTEMPTS
    assert (healthy["verdict"], kinds(healthy)) == ("no-race-found", set())
    assert "0 cores" not in ran.text


@pytest.mark.slow
def test_however_the_client_or_the_scheduler_ends_no_remote_process_is_left(cluster):
    worker = cluster.add_worker("a")

    def end_midway(end):
        functions = (compilers.starts_a_child_and_waits, compilers.healthy)
        client = start(cluster, *functions, compiles=5000)
        cluster.await_signal("pids", client)
        (cluster.signals / "pids").unlink()
        job = descendants(worker)
        end(client)
        ran = finish(client)
        await_end(job)
        return ran

    interrupted = end_midway(lambda client: client.send_signal(signal.SIGINT))
    assert (interrupted.code, interrupted.result["verdict"]) == (130, "inconclusive")
    assert [module["status"] for module in interrupted.result["modules"]] == ["used", "used"]

    end_midway(lambda client: client.kill())

    orphaned = end_midway(lambda client: cluster.scheduler.kill())
    assert orphaned.code == 2
    assert [row["error"] for row in orphaned.json["results"]] == [
        f"the connection to the scheduler at {cluster.address} was lost"
    ] * 2


@pytest.mark.slow
def test_a_cluster_without_a_fit_worker_says_what_it_lacks(cluster):
    empty = finish(start(cluster, compilers.healthy, env={WAIT_VARIABLE: "0.2"}))
    assert empty.code == 2
    assert f"the cluster at {cluster.address} had no worker for 0.2 s" in empty.text

    other = cluster.copy_of_package("other")
    (other / "ptxstress" / "added.py").write_text("# a later commit\n")
    cluster.add_worker("a", other)
    mismatched = finish(start(cluster, compilers.healthy))
    assert (mismatched.code, mismatched.result["verdict"]) == (2, None)
    assert "has ptxstress " in mismatched.result["error"]


@pytest.mark.slow
def test_a_worker_that_cannot_import_ptxstress_is_passed_over_once_another_can(cluster):
    cluster.add_worker("b", cluster.broken_package())
    assert "cannot import ptxstress" in finish(start(cluster, compilers.healthy)).result["error"]

    cluster.add_worker("c")
    spared = finish(start(cluster, compilers.healthy)).result
    assert (spared["error"], kinds(spared)) == (None, {"unfit-worker"})


def test_a_scheduler_that_is_not_there_is_an_error(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        arguments = ("compare", "--llvm", "llvmlite", "--scheduler", address)
        ran = ptxstress(
            *arguments, cwd=tmp_path, env={"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
        )
    assert ran.code == 2
    assert f"cannot reach a Dask scheduler at {address}" in ran.text


def test_without_dask_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(PtxstressError, match=r"its cluster extra \(pip install '.\[cluster\]'\)"):
        compare(llvm="llvmlite", scheduler="unused")


@pytest.mark.parametrize(
    ("address", "wait", "message"),
    [(" ", "1", "must not be empty"), ("unused", "soon", f"{WAIT_VARIABLE} must be a number")],
)
def test_bad_usage_is_refused_before_connecting(monkeypatch, address, wait, message):
    monkeypatch.setenv(WAIT_VARIABLE, wait)
    with pytest.raises(PtxstressError, match=message):
        compare(llvm="llvmlite", scheduler=address)


def test_workers_share_cores_only_on_one_machine_and_unless_pinned_apart():
    site = replace(describe(), cores=frozenset({0, 1}))
    assert site.shares_cores(replace(site, cores=frozenset({1, 2})))
    assert not site.shares_cores(replace(site, cores=frozenset({2, 3})))
    assert not site.shares_cores(replace(site, machine="another"))
    assert not site.shares_cores(replace(site, boot="another of the same name"))


@pytest.mark.slow
def test_what_the_nanny_sets_does_not_reach_the_compiler_but_what_the_user_set_does(cluster):
    nanny = cluster.add_worker("a", nanny=True, env={"MKL_NUM_THREADS": "3"})
    processes = descendants(nanny)
    assert any("MALLOC_TRIM_THRESHOLD_" in process.environ() for process in processes)
    finish(start(cluster, steering.notes_its_environment))
    seen = {name for file in cluster.signals.iterdir() for name in file.read_text().split()}
    assert "MKL_NUM_THREADS" in seen
    assert seen & {"MALLOC_TRIM_THRESHOLD_", "PYTHONHASHSEED", "OMP_NUM_THREADS"} <= set(os.environ)
    nanny.terminate()
    await_end(processes)


@pytest.mark.slow
def test_a_paused_worker_is_not_waited_for_without_end(cluster):
    cluster.add_worker("a", env={"DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "0.00001"})
    until(lambda: "Pausing worker" in (cluster.folder / "a.log").read_text())
    ran = finish(start(cluster, compilers.leaky, env={WAIT_VARIABLE: "2"}))
    assert (ran.code, "one that is paused" in ran.text) == (2, True)
