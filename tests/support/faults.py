"""Libraries that wrap a healthy LLVM and add one known fault. Each source says which."""

import subprocess
from pathlib import Path

from ptxstress.toolchains.resolve import resolve

SOURCES = Path(__file__).with_name("faults")
TWINNED = {
    "heap-object": "an object reached from shared_context",
    "lazy-set-up": "is_ready",
    "module-cache": "module_cache",
    "rare-path": "rare_module",
    "c-library": None,
    "published-object": "an object reached from running_task",
    "cached-machine": "an object reached from cached_machine",
}
"""Each also builds as ``NAME-locked``, which is healthy. The value is the racy state's name; that
of the C library depends on whether its symbols are installed."""


def build(name, folder, healthy="22"):
    """Build the fault ``name`` in ``folder``, and return the library's path.

    ``stripped`` is ``racy-global`` without its symbol table, under a name that says nothing.
    ``rare-path`` strikes only a module that has ``rare`` in a name. Without a ``healthy``
    release the fault wraps a stand-in that only turns the names of functions into PTX.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    llvm = (
        Path(resolve(healthy).library) if healthy else _link("stand-in", folder / "libLLVM.so", [])
    )
    if name == "stripped":
        return _link("racy-global", folder / "plugin.bin", [llvm], "-s")
    if name.endswith("-locked"):
        return _link(name.removesuffix("-locked"), folder / f"lib{name}.so", [llvm], "-DLOCKED")
    needs = [_link("memo", folder / "libmemo.so", [])] if name == "second-library" else []
    return _link(name, folder / f"lib{name}.so", [*needs, llvm])


def _link(name, output, libraries, *flags):
    command = ["gcc", "-shared", "-fPIC", "-O1", "-g", "-fno-inline", "-pthread", *flags]
    command += [SOURCES / f"{name}.c", "-o", output, "-Wl,--no-as-needed", *libraries, "-ldl"]
    command += [f"-Wl,-rpath,{library.parent}" for library in libraries]
    subprocess.run(command, check=True)
    return output
