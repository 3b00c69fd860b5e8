"""What every back end offers."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from ptxstress.compilers.clock import EmitClock
from ptxstress.compilers.one_call.script import Script, Shared, Unfit, interpreter
from ptxstress.model.backtraces import Traceback
from ptxstress.model.errors import ToolchainError
from ptxstress.model.module import is_bitcode
from ptxstress.model.settings import DEFAULT_CPU, CompileOptions
from ptxstress.model.toolchain import Abilities, Toolchain


class Rejected(Exception):
    """The compiler refused a module. The message is the reason."""

    def __init__(self, message: str, traceback: Traceback | None = None) -> None:
        super().__init__(message)
        self.traceback = traceback


@dataclass(frozen=True)
class Conditions:
    """How one compile differs from the default, which shares nothing and holds no lock."""

    lock: Literal["emit", "compile"] | None = None
    """Hold the compiler's one mutex around optimising and emitting, or around everything."""
    context: object = None
    machine: object = None
    """An LLVM context and a target machine to use in place of new ones."""
    passes: str | None = None
    """A pipeline to run where the user gave none."""
    abandon: bool = False
    """Drop the module after optimising it, and return nothing."""
    salt: str | None = None
    """Text appended to the IR as a comment, to defeat a cache. Only for the user's own code."""


PLAIN = Conditions()
NVIDIA_CPUS = (DEFAULT_CPU, "sm_75", "sm_80", "sm_90", "sm_100", "sm_120")
"""The first GPU of each family, from the default upwards. Each major CUDA drops the oldest."""


class Compiler(ABC):
    """A loaded back end. ``compile`` may be called from many threads once ``initialise`` ran."""

    abilities: ClassVar[Abilities]
    reproducer: ClassVar[str | None] = None
    """The template, in ``bundles/templates``, of a program that compiles as this class does."""
    default_cpus: ClassVar[tuple[str, ...]] = (DEFAULT_CPU,)
    """Without ``--cpu``, it compiles for the first of these that the toolchain accepts."""
    release: str | None = None
    """The version of the package, such as llvmlite or Triton, as opposed to that of its LLVM."""

    def __init__(self, toolchain: Toolchain, options: CompileOptions) -> None:
        self.toolchain, self.options = toolchain, options
        self.cpu = toolchain.cpu_for(options.cpu)
        self.clock = EmitClock()
        self._mutex: AbstractContextManager[object] = threading.Lock()
        self._shared: Shared | None = None
        self._scripts: dict[object, Callable[[bytes], bytes] | None] = {}

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        """The values that this back end fills into its reproducer's template."""
        return {}

    @staticmethod
    def names_its_target(ir: bytes) -> bool:
        """Whether this module is compiled for a target of its own, unless ``--cpu`` is given."""
        return False

    def holding(self, is_wanted: bool) -> AbstractContextManager[object]:
        """A context manager that holds the compiler's mutex if ``is_wanted``, and else nothing."""
        return self._mutex if is_wanted else nullcontext()

    def initialisers(self) -> list[Callable[[], object]]:
        """The ctypes functions that initialise the compiler. A cold trial's threads call them."""
        return []

    def initialise(self) -> None:
        """Do the one-time set-up that a program does before it starts its threads."""
        for function in self.initialisers():
            function()

    def identify(self) -> Toolchain:
        """The toolchain plus what loading it reveals. This runs once, so slow checks go here."""
        return replace(self.toolchain, llvm_version=self.llvm_version(), release=self.release)

    def llvm_version(self) -> str | None:
        """The version that the library reports, if it does."""
        return None

    def compile(self, ir: bytes, conditions: Conditions = PLAIN) -> bytes:
        """Return the PTX of ``ir`` or raise Rejected. ``self.clock`` then has its timing."""
        self.clock.take()
        if conditions.salt is not None and self.abilities.is_users_code:
            ir = b"%s\n; %s\n" % (ir, conditions.salt.encode())
        if self._shared and (run := self._script(self._shared, conditions, is_bitcode(ir))):
            return run(ir)
        return self._compile(ir, conditions)

    def prepare(self, *, own_lock: bool, one_call: bool) -> None:
        """With ``one_call``, run each compile as one native call, where that is possible."""
        if one_call and interpreter() is not None:
            self._mutex = self._shared = Shared()
            # Write the usual scripts first, or threads that start together would queue for the GIL.
            for passes in (None, "default<O2>"):
                with suppress(ToolchainError):
                    self._script(self._shared, Conditions(passes=passes), is_bitcode=False)

    def _script(
        self, shared: Shared, conditions: Conditions, is_bitcode: bool
    ) -> Callable[[bytes], bytes] | None:
        if conditions.context is not None or conditions.machine is not None:
            return None
        key = conditions.lock, conditions.passes, conditions.abandon, is_bitcode
        if key not in self._scripts:
            script = Script(shared)
            try:
                self._write_script(script, conditions, is_bitcode)
                self._scripts[key] = script.finish(self.clock)
            except Unfit:
                self._scripts[key] = None
        return self._scripts[key]

    def _write_script(self, script: Script, conditions: Conditions, is_bitcode: bool) -> None:
        """Write down the native calls that ``_compile`` makes, or raise Unfit."""
        raise Unfit

    @abstractmethod
    def _compile(self, ir: bytes, conditions: Conditions) -> bytes:
        """Compile, with each call that optimises or emits under ``self.clock``."""


def refuse_all_options(options: CompileOptions) -> None:
    names = ("cpu", "features", "opt", "passes", "llvm_options")
    refuse_options(options, names, "a compile function chooses its own settings")


def refuse_options(options: CompileOptions, names: tuple[str, ...], why: str) -> None:
    """Raise if one of the settings ``names`` was given, since ignoring it would mislead."""
    for name in names:
        if getattr(options, name) != getattr(CompileOptions(), name):
            flag = "--llvm-option" if name == "llvm_options" else f"--{name}"
            raise ToolchainError(f"{flag} cannot be honoured: {why}")
