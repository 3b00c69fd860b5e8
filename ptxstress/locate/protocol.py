"""The task that turns a worker into a tracer."""

import os
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ptxstress.locate.records import Untraceable
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.worker.main import leave, reporting
from ptxstress.worker.protocol import Channel, Finished

Call = tuple[Any, ...]
"""The name of a method of ``Tracer``, then its arguments."""


@dataclass(frozen=True)
class Work:
    """A module, the seconds that it takes, and the seconds after which it has hung."""

    ir: bytes = field(repr=False)
    seconds: float
    patience: float


class Request(NamedTuple):
    """Calls to make side by side. The reply lists the result of each, or its Untraceable."""

    calls: Sequence[Call]
    seconds: float
    """The longest that a trace or a census may take."""


@dataclass(frozen=True)
class Setup:
    """Load the toolchain and warm it up, then answer each Request."""

    toolchain: Toolchain
    options: CompileOptions
    modules: Mapping[int, Work]
    warm_up: tuple[int, ...]
    debug_registers: bool

    def perform(self, channel: Channel) -> None:
        from ptxstress.locate.tracer import Tracer

        try:
            tracer = Tracer(self)
            while request := channel.receive():
                tracer.prepare(request)
                first, *others = request.calls
                pipes = [_start(tracer, call, channel) for call in others]
                channel.send([_make(tracer, first), *map(_collect, pipes)])
                channel.send(Finished())
        except OSError as error:
            raise _refusal(error) from None


def _make(tracer: object, call: Call) -> object:
    try:
        return getattr(tracer, call[0])(*call[1:])
    except Untraceable as error:
        return error
    except OSError as error:
        return _refusal(error)


def _start(tracer: object, call: Call, channel: Channel) -> int:
    """Make the call in a fork, which the tracer's own waiting reaps, and return its pipe."""
    ours, theirs = os.pipe()
    if not os.fork():
        with reporting(channel):
            result = _make(tracer, call)
            with os.fdopen(theirs, "wb") as pipe:
                pickle.dump(result, pipe)
        leave(0)
    os.close(theirs)
    return ours


def _collect(descriptor: int) -> object:
    with os.fdopen(descriptor, "rb") as pipe:
        try:
            return pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):
            return Untraceable("a tracing process was killed")


def _refusal(error: OSError) -> Untraceable:
    return Untraceable(f"the system refused the tracer: {error}")
