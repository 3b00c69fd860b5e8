"""A compiler, found on disk and ready for a worker to load."""

from dataclasses import dataclass
from typing import Literal

from ptxstress.model.settings import DEFAULT_CPU

ToolchainKind = Literal[
    "llvmlite", "libllvm", "nvvm", "function", "native", "program", "triton", "nvrtc", "pipeline"
]


@dataclass(frozen=True, kw_only=True)
class Abilities:
    """What a back end can do. Code should test these, and never the toolchain's ``kind``."""

    takes: Literal["ir", "cuda", "calls"] = "ir"
    """Its input: LLVM IR (so the probes apply too), CUDA C++, or a script's captured compiles."""
    takes_target: bool = False
    """It honours ``--cpu``."""
    has_stages: bool = False
    """The caller controls contexts, target machines, options, optimising and emitting."""
    own_lock: str | None = None
    """The name of a global lock that it comes with, which is lifted in every mode but ``stock``."""
    is_users_code: bool = False
    """It may cache, ignore its input, wait for other processes, or take only its own modules."""
    is_python: bool = False
    """It runs the user's Python, whose own state is traced too, and whose threads take turns."""
    is_program: bool = False
    """It is a whole program, which reads its own inputs and starts its own threads."""


@dataclass(frozen=True)
class LoadedLibrary:
    path: str
    sha256: str


@dataclass(frozen=True)
class LiftedVariable:
    """The address, in this build, of a native lock that ``--lift`` names."""

    name: str
    library: str
    offset: int
    size: int


@dataclass(frozen=True)
class Toolchain:
    """What a ``--llvm`` spec stands for."""

    spec: str
    kind: ToolchainKind | None = None
    """None only in the result of a spec that could not be resolved."""
    library: str | None = None
    """The absolute path of the native library, or of the source file of a user's function.

    For llvmlite it is ``ROOT/llvmlite/binding/libllvmlite.so``, and a worker imports from ROOT.
    """
    sha256: str | None = None
    llvm_version: str | None = None
    """As the loaded library reports it; None before it is loaded, and when it does not say."""
    release: str | None = None
    """For llvmlite, Triton and NVRTC, its own version. For a whole pipeline, its JIT's name too."""
    ran: str | None = None
    """If ``library`` only links to the compiler: the path of the library whose code ran."""
    default_cpu: str | None = None
    """The target to use if no ``--cpu`` was given and DEFAULT_CPU does not suit this compiler."""
    loads: tuple[LoadedLibrary, ...] | None = None
    """The build's other native libraries, apart from those of Python and the C runtime.

    None before it is loaded, and in a bundle from a release that did not record them.
    """
    survives_fork: bool = True
    """Whether the compiler works in a fork of a process that has set it up, as in a new one.

    It is measured when the toolchain is first loaded. Where it is false, nothing forks.
    """
    cxx_runtime: str | None = None
    """Where the library brings an allocator, such as jemalloc: the C++ runtime to load before it.

    A library that is loaded late gets the process's ``malloc`` and ``free``. With the runtime
    first, it gets the ``new`` and ``delete`` that go with them, and not those of its allocator.
    """
    keeps_threads: bool = False
    """For the user's own code: the compiler starts threads that outlive a compile."""
    lifted: tuple[LiftedVariable, ...] = ()

    def cpu_for(self, given: str | None) -> str:
        """The target that it compiles for, with this value of ``--cpu``."""
        return given or self.default_cpu or DEFAULT_CPU
