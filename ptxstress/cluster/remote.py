"""What runs on a Dask worker.

Each job gets a process of its own. There it has a main thread to interrupt, shares no GIL with
Dask's heartbeat, and dies with the worker.
"""

import hashlib
import os
import pickle
import platform
import signal
import tempfile
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from ptxstress.bundles.manifest import MANIFEST
from ptxstress.model.job import Interrupted, Job
from ptxstress.model.results import Result
from ptxstress.worker import machine
from ptxstress.worker.client import TICK, Worker, wait
from ptxstress.worker.protocol import Channel, Finished

_READY = "ready"
_NANNY_HASH_SEED = 6640  # not in its configuration, but in distributed/nanny.py
_turn = threading.Lock()
"""Held while a job runs, so that jobs from different clients never run at once on this worker."""
_interrupted: set[str] = set()


JobRunner = Callable[[Job], Result]
"""Runs a job, and raises Interrupted on Ctrl-C. It is pickled by name, so it must be importable."""


@dataclass(frozen=True)
class Site:
    """Where a process runs, and which ptxstress it has."""

    version: str
    machine: str
    boot: str
    """The kernel's boot id, which tells machines of the same name apart."""
    cores: frozenset[int]

    def shares_cores(self, other: "Site") -> bool:
        same_machine = (self.machine, self.boot) == (other.machine, other.boot)
        return same_machine and not self.cores.isdisjoint(other.cores)


@dataclass(frozen=True)
class Delivery:
    """A result and its bundles' files. ``files`` is keyed by each bundle's path on the worker."""

    result: Result
    files: dict[str, dict[str, bytes]]


def describe() -> Site:
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    except OSError:
        boot = str(uuid.getnode())
    return Site(_version(), platform.node(), boot, machine.core_numbers())


def _version() -> str:
    """The release and a digest of the sources, since two commits may share a release number."""
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*")):
        if source.suffix in (".py", ".c", ".h", ".S", ".hex"):
            digest.update(source.read_bytes())
    with suppress(metadata.PackageNotFoundError):
        return f"{metadata.version('ptxstress')}+{digest.hexdigest()[:8]}"
    return digest.hexdigest()[:8]


def greet() -> bytes:
    """This worker's Site as a pickled dict, which any version of the client can read."""
    return pickle.dumps(asdict(describe()))


def interrupt(keys: dict[str, str], dask_worker: Any) -> None:
    """Ask this worker's task to end with a partial result. ``keys`` maps addresses to task keys."""
    _interrupted.add(keys[dask_worker.address])


def serve(pickled_job: bytes) -> bytes:
    """Run a pickled (job, runner) pair. Return a pickled Delivery, or a pickled None if stopped."""
    from distributed import Status, get_worker

    host: Any = get_worker()
    key = host.get_current_task()

    def is_abandoned() -> bool:
        """Whether the task is no longer wanted. Dask marks a running task, but cannot stop it."""
        task = host.state.tasks.get(key)
        closing = host.status in (Status.closing, Status.closed)
        return closing or task is None or task.state == "cancelled"

    while not _turn.acquire(timeout=TICK):
        if is_abandoned() or key in _interrupted:
            return pickle.dumps(None)
    try:
        # Dask clears its own folder, even after a worker that was killed.
        with tempfile.TemporaryDirectory(dir=host.local_directory) as out:
            job, runner = pickle.loads(pickled_job)
            job = replace(job, settings=replace(job.settings, out=out))
            result = _supervise(
                _RunJob(job, runner, _set_by_nanny(host)), is_abandoned, lambda: key in _interrupted
            )
            return pickle.dumps(result and Delivery(result, _bundles_in(Path(out))))
    finally:
        _turn.release()
        _interrupted.discard(key)


def _set_by_nanny(host: Any) -> tuple[str, ...]:
    """The names of the environment variables that Dask's nanny set, which a job must not inherit.

    They change how malloc reuses memory, how many threads a library starts, and the hash seed, so
    they would affect the compiler under test. One that the user set to another value is not listed.
    """
    from distributed.config import defaults

    tuning = defaults["distributed"]["nanny"]["pre-spawn-environ"]
    tuning = {**tuning, "PYTHONHASHSEED": _NANNY_HASH_SEED} if host.nanny else {}
    return tuple(name for name, value in tuning.items() if os.environ.get(name) == str(value))


def _supervise(
    task: "_RunJob", is_abandoned: Callable[[], bool], is_interrupted: Callable[[], bool]
) -> Result | None:
    is_ready = is_signalled = False
    with Worker(limited=False) as child:
        child.send(task)
        while not is_abandoned():
            if is_interrupted() and is_ready and not is_signalled:
                os.kill(child.pid, signal.SIGINT)
                is_signalled = True
            wait([child])
            for message in child.receive():
                if isinstance(message, Result):
                    return message
                if isinstance(message, Finished) and message.error:
                    raise RuntimeError(str(message.error))
                is_ready = True
            if child.death and (is_signalled or child.death.cause == "killed"):
                break
            if child.death:
                raise RuntimeError(f"its process {child.death.explanation}")
    return None


@dataclass(frozen=True)
class _RunJob:
    job: Job
    runner: JobRunner
    unset: tuple[str, ...]

    def perform(self, channel: Channel) -> None:
        for name in self.unset:
            os.environ.pop(name, None)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a daemon may ignore it
        channel.send(_READY)
        try:
            result = self.runner(self.job)
        except Interrupted as interrupted:
            result = interrupted.partial
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        channel.send(result)


def _bundles_in(out: Path) -> dict[str, dict[str, bytes]]:
    return {
        str(bundle): {
            path.relative_to(bundle).as_posix(): path.read_bytes()
            for path in bundle.rglob("*")
            if path.is_file()
        }
        for bundle in sorted(manifest.parent for manifest in out.glob(f"*/*/{MANIFEST}"))
    }
