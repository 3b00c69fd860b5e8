"""The steps of an LLVM compile, shared by the C API and llvmlite."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ptxstress.compilers.base import Compiler, Conditions, Rejected
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import DEFAULT_OPT, CompileOptions
from ptxstress.model.toolchain import Abilities, Toolchain

DEFAULT_TRIPLE = "nvptx64-nvidia-cuda"
NO_NVPTX = "this LLVM was built without the NVPTX target"
INLINE_THRESHOLDS = {2: 225, 3: 250}
"""What LLVM's own tools give the legacy inliner, at the optimisation levels that run it."""
_QUOTED = 80

Handle = Any
"""A context, module or target machine, in whatever form the binding has it."""


class LlvmCompiler(Compiler):
    """A compile in LLVM's stages. Each one parses afresh, because emitting changes the module."""

    abilities = Abilities(takes_target=True, has_stages=True)

    def __init__(self, toolchain: Toolchain, options: CompileOptions) -> None:
        super().__init__(toolchain, options)
        self.opt = DEFAULT_OPT if options.opt is None else options.opt

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        return {"triple": DEFAULT_TRIPLE, "inline_thresholds": INLINE_THRESHOLDS}

    def initialise(self) -> None:
        super().initialise()
        self.set_options(self.options.llvm_options)

    def _compile(self, ir: bytes, conditions: Conditions) -> bytes:
        with (
            self.holding(conditions.lock == "compile"),
            self._parsed(ir, conditions.context) as module,
            ExitStack() as cleanup,
        ):
            triple = self._nvptx_triple(module)
            machine = conditions.machine
            if machine is None:
                machine = self.new_machine(triple)
                cleanup.callback(self.dispose_machine, machine)
            with self.holding(conditions.lock == "emit"):
                if passes := self.options.passes or conditions.passes:
                    self.optimise(module, machine, passes)
                return b"" if conditions.abandon else self.emit(module, machine)

    def to_text(self, ir: bytes) -> str:
        """The module as this LLVM prints it."""
        with self._parsed(ir, None) as module:
            return self.print(module)

    @contextmanager
    def _parsed(self, ir: bytes, context: Handle) -> Iterator[Handle]:
        # The module must go before its context: the other order crashes even on one thread.
        with ExitStack() as cleanup:
            if context is None:
                context = self.new_context()
                cleanup.callback(self.dispose_context, context)
            module = self.parse(ir, context)
            cleanup.callback(self.dispose_module, module)
            if (problem := self.verify(module)) is not None:
                raise unverifiable(problem)
            yield module

    def _nvptx_triple(self, module: Handle) -> str:
        triple = self.get_triple(module)
        if triple.split("-")[0] in ("", "unknown"):
            self.set_triple(module, DEFAULT_TRIPLE)
            return DEFAULT_TRIPLE
        if not triple.startswith("nvptx"):
            raise not_nvptx(triple)
        return triple

    @abstractmethod
    def set_options(self, options: tuple[str, ...]) -> None:
        """Pass ``options`` to LLVM's command-line parser, which silently ignores unknown ones."""

    @abstractmethod
    def new_context(self) -> Handle: ...

    @abstractmethod
    def dispose_context(self, context: Handle) -> None: ...

    @abstractmethod
    def new_machine(self, triple: str = DEFAULT_TRIPLE) -> Handle: ...

    @abstractmethod
    def dispose_machine(self, machine: Handle) -> None: ...

    @abstractmethod
    def parse(self, ir: bytes, context: Handle) -> Handle: ...

    @abstractmethod
    def dispose_module(self, module: Handle) -> None: ...

    @abstractmethod
    def verify(self, module: Handle) -> str | None:
        """The verifier's complaint, if it has one."""

    @abstractmethod
    def get_triple(self, module: Handle) -> str: ...

    @abstractmethod
    def set_triple(self, module: Handle, triple: str) -> None: ...

    @abstractmethod
    def print(self, module: Handle) -> str: ...

    @abstractmethod
    def optimise(self, module: Handle, machine: Handle, passes: str) -> None: ...

    @abstractmethod
    def emit(self, module: Handle, machine: Handle) -> bytes: ...


def first_line(message: str) -> str:
    return message.strip().partition("\n")[0]


def unparsable(message: str) -> Rejected:
    """The refusal for a parser's ``message``, which may start with ``file:line:column:``."""
    text = first_line(message)
    if place := re.match(r"[^:]*:(\d+):\d+: (?:error: )?(.*)", text):
        text = f"line {place[1]}: {place[2]}"
        if source := first_line(message.strip().partition("\n")[2]).strip(" ^"):
            text += f", in `{source[:_QUOTED]}{'…' * (len(source) > _QUOTED)}`"
    text = re.sub(r"^\S*:? ?error: ", "", text)
    return Rejected(f"does not parse (damaged, or too new for this LLVM): {text}")


def unverifiable(message: str) -> Rejected:
    return Rejected(f"fails LLVM's verifier: {first_line(message) or 'no reason given'}")


def not_nvptx(triple: str) -> Rejected:
    return Rejected(f"targets {triple}, not NVPTX")


def no_target(message: str) -> Rejected:
    return Rejected(first_line(message))


def unemittable(message: str) -> Rejected:
    return Rejected(f"cannot be emitted: {first_line(message)}")


def bad_pipeline(passes: str, message: str) -> ToolchainError:
    return ToolchainError(f"--passes {passes!r} cannot be honoured: {first_line(message)}")


def standard_level(passes: str, who: str) -> int:
    """The ``n`` of ``default<On>``, for a binding that takes no textual pipeline."""
    if level := re.fullmatch(r"default<O([0-3])>", passes.strip()):
        return int(level[1])
    raise ToolchainError(
        f"--passes {passes!r} cannot be honoured: {who} takes only default<O0> to default<O3>"
    )
