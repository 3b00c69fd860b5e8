"""Under `capture`: notes the IR that each JIT hands to its back end, and the script's compiles."""

from __future__ import annotations

import os
import sys

from .calls import Call, Interceptor
from .imports import Watcher
from .jits import JITS
from .spooling import Spooler


def start(folder: str) -> None:
    spool, imports = Spooler(folder), Watcher()
    arguments, directory = getattr(sys, "argv", [])[1:], os.getcwd()
    spool.mark("started")

    def record(call: Call) -> object:
        result = call.entry_point(**call.arguments)
        main = sys.modules["__main__"]
        file = os.path.join(directory, getattr(main, "__file__", ""))
        try:
            if os.path.isfile(file):  # not so under `python -c`, or in a notebook
                spec = getattr(main, "__spec__", None)
                script = {"file": file, "module": spec and spec.name, "folder": directory}
                noted = {"jit": call.jit.name, "texts": call.jit.summarise(call.arguments, result)}
                spool.put("call", {**script, "arguments": arguments, "calls": {call.key: noted}})
        except Exception as error:
            spool.complain(error)
        return result

    Interceptor(imports, record, lambda: spool.mark("in-a-worker"))
    for jit in JITS.values():
        jit.watch_back_end(imports, spool)
    for name in ("warp", "numba_cuda_mlir"):  # these have no back end to watch
        imports.after(name, lambda _: spool.mark("imported"))
        imports.after(name, lambda _: spool.mark("attached"))
