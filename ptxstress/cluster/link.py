"""The client's connection to a Dask scheduler, which makes non-blocking calls on chosen workers."""

import logging
import math
import operator
import os
import pickle
import pkgutil
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, cast

from ptxstress.cluster import remote
from ptxstress.model.errors import PtxstressError, UsageError
from ptxstress.model.job import Job

WAIT_VARIABLE = "PTXSTRESS_CLUSTER_WAIT"
_WAIT_SECONDS = 120.0
_REPLY_SECONDS = 15.0


class SchedulerLost(Exception):
    """The scheduler stopped answering. The message gives its address."""


def patience() -> float:
    """The seconds that a cluster may stay without a worker."""
    text = os.environ.get(WAIT_VARIABLE) or _WAIT_SECONDS
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise UsageError(f"{WAIT_VARIABLE} must be a number of seconds above 0, not {text!r}")


class Call:
    """A call on one worker. Once ``done``, it has a ``value``, an ``error``, or was lost."""

    def __init__(self, address: str, future: Any, news: threading.Event) -> None:
        self.address, self.key = address, future.key
        self.done = False
        self.value: Any = None
        self.error: str | None = None
        self._future = future
        # Fetching blocks for as long as the worker is gone, so it needs a thread of its own.
        threading.Thread(target=self._fetch, args=(news,), daemon=True).start()

    def _fetch(self, news: threading.Event) -> None:
        from distributed import CancelledError, KilledWorker

        try:
            self.value = pickle.loads(self._future.result())
        except (CancelledError, KilledWorker, OSError):
            pass
        except Exception as error:
            self.error = str(error) or type(error).__name__
        self.done = True
        news.set()

    def cancel(self) -> None:
        with suppress(OSError, RuntimeError):  # the next roll call finds the scheduler gone
            self._future.cancel()


class Link:
    """A connection to the scheduler. Every method except ``wait`` may raise SchedulerLost."""

    def __init__(self, address: str, client: Any) -> None:
        self.address, self._client = address, client
        self._news = threading.Event()

    def workers(self) -> dict[str, bool]:
        """For each worker's address, whether it starts tasks. Dask pauses one that lacks memory."""
        with self._talking():
            found = self._client.sync(self._client.scheduler.identity)["workers"]
        return {address: worker["status"] == "running" for address, worker in found.items()}

    def greet(self, address: str) -> Call:
        """Ask for the fields of the worker's Site."""
        return self._call(address, remote.greet)

    def start(self, address: str, job: Job, runner: remote.JobRunner) -> Call:
        """Start a job on the worker. The call's value will be a Delivery."""
        return self._call(address, remote.serve, pickle.dumps((job, runner)))

    def interrupt(self, calls: Sequence[Call]) -> None:
        """Stop these calls' jobs as Ctrl-C would. This needs no free thread on their workers."""
        if calls:
            with self._talking(), suppress(TimeoutError):
                self._client.run(
                    remote.interrupt,
                    {call.address: call.key for call in calls},
                    workers=[call.address for call in calls],
                    on_error="ignore",
                    callback_timeout=_REPLY_SECONDS,
                )

    def wait(self, seconds: float) -> None:
        """Sleep until a call is done, or for ``seconds``."""
        self._news.wait(seconds)
        self._news.clear()

    def _call(self, address: str, function: Callable[..., bytes], *arguments: bytes) -> Call:
        # The scheduler unpickles tasks, so send the function by name and the arguments as bytes.
        # It then needs no ptxstress, and a worker that lacks it gives an ordinary ImportError.
        name, key = f"{function.__module__}:{function.__name__}", uuid.uuid4().hex
        with self._talking():
            found = self._client.submit(
                pkgutil.resolve_name, name, key=f"import-{key}", workers=[address]
            )
            future = self._client.submit(
                operator.call,
                found,
                *arguments,
                key=f"{function.__name__}-{key}",
                workers=[address],
            )
        return Call(address, future, self._news)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        lost = SchedulerLost(f"the connection to the scheduler at {self.address} was lost")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise lost from error
            raise


@contextmanager
def connect(address: str) -> Iterator[Link]:
    """Yield a Link; PtxstressError if Dask or the scheduler is missing. Exit cancels all calls."""
    if not address.strip():
        raise UsageError("--scheduler must not be empty; write it like tcp://HOST:8786")
    try:
        import dask.config
        import distributed
    except ImportError as error:
        raise PtxstressError(
            f"--scheduler needs Dask distributed ({error}); "
            "install ptxstress with its cluster extra (pip install '.[cluster]')"
        ) from None
    with ExitStack() as stack:
        # Modules travel inside their task on purpose, however large they are.
        stack.enter_context(
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"})
        )
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)  # its tracebacks repeat what the rows say
        try:
            client = cast(Any, distributed).Client(address, set_as_default=False)
        except Exception as error:  # a bad address alone raises four different types
            raise PtxstressError(
                f"cannot reach a Dask scheduler at {address}: {str(error) or repr(error)}"
            ) from None
        try:
            yield Link(address, client)
        finally:
            with suppress(OSError):
                client.close()
