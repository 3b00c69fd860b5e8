"""The task that turns a worker into a tracer."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ptxstress.locate.records import Untraceable
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.worker.protocol import Channel, Finished


@dataclass(frozen=True)
class Work:
    """A module, the seconds that it takes, and the seconds after which it has hung."""

    ir: bytes = field(repr=False)
    seconds: float
    patience: float


@dataclass(frozen=True)
class Setup:
    """Load and warm up, reply with all images and the toolchain's, then serve calls.

    A call is the name of a method of ``Tracer`` with its arguments. Its reply is the result.
    """

    toolchain: Toolchain
    options: CompileOptions
    modules: Mapping[int, Work]
    warm_up: tuple[int, ...]
    debug_registers: bool

    def perform(self, channel: Channel) -> None:
        from ptxstress.locate.tracer import Tracer

        try:
            tracer = Tracer(self)
        except OSError as error:
            raise _failure(error) from None
        channel.send((tracer.images, tracer.libraries))
        channel.send(Finished())
        while call := channel.receive():
            method, arguments = call
            try:
                channel.send(getattr(tracer, method)(*arguments))
                channel.send(Finished())
            except Untraceable as error:
                channel.send(Finished(error))
            except OSError as error:
                channel.send(Finished(_failure(error)))


def _failure(error: OSError) -> Untraceable:
    return Untraceable(f"the system refused the tracer: {error}")
