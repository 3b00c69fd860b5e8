"""What the parent asks of a tracer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ptxstress.model.module import Module
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain

Call = tuple[Any, ...]
"""The name of a method of ``Tracer``, then its arguments."""


@dataclass(frozen=True)
class Work:
    """A module, the seconds that it takes, and the seconds after which it has hung."""

    module: Module
    seconds: float
    patience: float


@dataclass(frozen=True)
class Setup:
    toolchain: Toolchain
    options: CompileOptions
    modules: Mapping[int, Work]
    debug_registers: bool
    most_stores: int


class Request(NamedTuple):
    """Calls to make in so many processes. The reply lists each result, or its Untraceable."""

    calls: Sequence[Call]
    lanes: int
    seconds: float
    """The longest that they may take together."""


class Enter(NamedTuple):
    """Go on in a fork that compiles these modules. The reply is its Layout."""

    warm_up: tuple[int, ...]


class Leave:
    """End the fork of the last Enter, and go on from the state before it."""
