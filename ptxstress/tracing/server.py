"""The task that turns a worker into a tracer.

The worker keeps a stack of forks. The lowest has loaded the toolchain, each one above has compiled
some more, and only the top one answers. So a search can go back to a state that has compiled less,
with everything at the same address.
"""

import os
import pickle
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NoReturn

from ptxstress.model.errors import PtxstressError
from ptxstress.tracing.protocol import Call, Enter, Leave, Request, Setup
from ptxstress.tracing.records import MachineUnfit, TracerBug, Untraceable
from ptxstress.worker.main import leave, reporting
from ptxstress.worker.protocol import Channel, Finished

if TYPE_CHECKING:
    from ptxstress.tracing.tracer import Tracer


@dataclass(frozen=True)
class Serve:
    """Load the toolchain and reply with the Layout, then answer each message."""

    setup: Setup

    def perform(self, channel: Channel) -> None:
        from ptxstress.tracing.tracer import Tracer  # tied to Linux, unlike the parent's side

        try:
            tracer = Tracer(self.setup)
            _serve_in_a_fork(tracer, tracer.load, channel)
        except Exception as error:
            raise _as_refusal(error) from None


def _serve_in_a_fork(tracer: "Tracer", prepare: Callable[[], object], channel: Channel) -> None:
    def serve() -> NoReturn:
        with reporting(channel):
            try:
                reply = prepare()
                while True:
                    channel.send(reply)
                    channel.send(Finished())
                    if (message := channel.receive()) is None or isinstance(message, Leave):
                        break
                    reply = _answer(tracer, message, channel)
            except Exception as error:
                raise _as_refusal(error) from None
        leave(0)

    status = os.waitstatus_to_exitcode(os.waitpid(tracer.fork(serve), 0)[1])
    if status < 0:  # the parent watches only the worker itself, so that must die in the same way
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    if status:
        leave(status)


def _answer(tracer: "Tracer", message: Request | Enter, channel: Channel) -> object:
    if isinstance(message, Enter):
        _serve_in_a_fork(tracer, lambda: tracer.warm_up(message.warm_up), channel)
        return None  # the reply to Leave
    calls, lanes = message.calls, min(message.lanes, len(message.calls))
    tracer.allow(message.seconds)
    pipes = [_start(tracer, calls[lane::lanes], channel) for lane in range(1, lanes)]
    results: list[object] = [MachineUnfit("a tracing process was killed")] * len(calls)
    results[::lanes] = [_make(tracer, call) for call in calls[::lanes]]
    for lane, descriptor in enumerate(pipes, 1):
        with os.fdopen(descriptor, "rb") as pipe:
            try:
                results[lane::lanes] = pickle.load(pipe)
            except (EOFError, pickle.UnpicklingError):
                continue
    return results


def _make(tracer: "Tracer", call: Call) -> object:
    try:
        return getattr(tracer, call[0])(*call[1:])
    except Exception as error:
        return _as_refusal(error)


def _start(tracer: "Tracer", calls: Sequence[Call], channel: Channel) -> int:
    """Make the calls in a fork, which the tracer's own waiting reaps, and return its pipe."""
    ours, theirs = os.pipe()
    if not os.fork():
        with reporting(channel):
            results = [_make(tracer, call) for call in calls]
            with os.fdopen(theirs, "wb") as pipe:
                pickle.dump(results, pipe)
        leave(0)
    os.close(theirs)
    return ours


def _as_refusal(error: Exception) -> Untraceable:
    if isinstance(error, Untraceable):
        return error
    if isinstance(error, PtxstressError):
        return Untraceable(str(error))
    if isinstance(error, OSError | MemoryError):
        return MachineUnfit(f"the system refused the tracer: {str(error) or 'out of memory'}")
    return TracerBug.of(error)
