"""Runs the user's programs from a worker, so that they and their children die with us."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from time import monotonic

from ptxstress.files.view import View
from ptxstress.model.errors import ToolchainError
from ptxstress.native import stacks
from ptxstress.worker import lives
from ptxstress.worker.client import KeepsWorker, Worker
from ptxstress.worker.death import Death, WorkerDied, from_status, hang
from ptxstress.worker.protocol import Channel
from ptxstress.worker.supervisor import Supervised, supervise

_GRACE_SECONDS = 120.0
"""Time allowed on top of the command's timeout, to start the worker and to take backtraces."""


@dataclass(frozen=True)
class Ran:
    """How one run of a command went."""

    death: Death | None
    """None if the command exited with status 0."""
    peak_threads: int
    """The most threads that any one of its processes had at once, the main thread included."""
    peak_is_exact: bool
    """Where ptrace is denied the threads are sampled, and the true peak may be higher."""
    seconds: float
    at_work: int = 1
    """The most threads, of all its processes, that were at work at once."""
    threaded: tuple[tuple[str, int], ...] = ()
    """The processes that had several threads, the busiest first; see ``lives.Life.program``."""
    pools: frozenset[tuple[str, int]] = frozenset()
    """Those of them that had a thread at work besides their main thread."""


class CommandRunner(KeepsWorker):
    """Runs one command at a time, with no shell and no input."""

    def run(
        self,
        command: Sequence[str],
        *,
        timeout: float,
        environment: Mapping[str, str] | None = None,
        folder: str | None = None,
        view: View | None = None,
    ) -> Ran:
        """Run it with ``environment`` added to ours. Raises ToolchainError if it cannot start."""
        self._worker = self._worker or Worker()
        variables = {**os.environ, **(environment or {})}
        task = _Supervise(tuple(command), variables, folder, timeout, view)
        start = monotonic()
        try:
            [seen] = self._worker.perform(task, timeout + _GRACE_SECONDS)
        except WorkerDied as died:
            self.close()
            return Ran(died.death, 0, False, monotonic() - start)
        except BaseException:
            self.close()
            raise
        return Ran(
            _death(seen, timeout),
            lives.most_threads(seen.lives),
            seen.is_traced,
            seen.seconds,
            lives.most_at_work(seen.lives),
            tuple(lives.threaded_programs(seen.lives)),
            lives.with_pools(seen.lives),
        )


def _death(seen: Supervised, timeout: float) -> Death | None:
    if seen.timed_out:
        death = hang(timeout, seen.output)
    elif seen.status:
        death = from_status(seen.status, seen.output)
    else:
        return None
    crashed = bool(seen.stacks) and not seen.timed_out
    return replace(death, backtraces=stacks.named(seen.stacks, first_crashed=crashed))


@dataclass(frozen=True)
class _Supervise:
    command: tuple[str, ...]
    environment: Mapping[str, str]
    folder: str | None
    timeout: float
    view: View | None

    def perform(self, channel: Channel) -> None:
        try:
            how = self.environment, self.folder, self.timeout, self.view
            channel.send(supervise(self.command, *how))
        except OSError as error:
            name = error.filename or self.command[0]
            raise ToolchainError(f"{name}: cannot be run: {error.strerror}") from None
