"""Shared state and backtraces built by hand, for the tests of reports."""

from ptxstress.model.backtraces import Frame
from ptxstress.model.shared_state import SharedState

LONG = "llvm::" + "VeryLongNameOfAPass" * 7 + "::runOnMachineFunction"
MACHINE = SharedState(
    "heap object 1",
    "libshade.so",
    (LONG, "emit", "lookUp"),
    "racy",
    memory="heap",
    reached_from="cached_machine",
    locations=("/src/jit.cpp:12",),
    writers=(LONG, "emit"),
)
GUARDED = tuple(
    SharedState(name, "libLLVM.so", ("add",), "guarded", writers=("add",), guard="registry_mutex")
    for name in ("passes", "annotations")
)
LOCKS = tuple(
    SharedState(name, "libLLVM.so", ("add",), "lock")
    for name in ("registry_mutex", *(f".bss+{64 * n:#x}" for n in range(70)))
)
EVERYTHING = (MACHINE, *GUARDED, *LOCKS)
BACKTRACES = (
    (
        *(Frame(name, "libc.so.6") for name in ("raise", "abort", "free")),
        *[Frame("walk", "libshade.so", "/src/jit.cpp:40")] * 30,
        Frame(LONG, "libLLVM.so"),
    ),
    (Frame("parse", "libshade.so"),),
)
