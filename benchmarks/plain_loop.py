"""The peers: what one would write by hand, knowing already which fault to look for.

As a script (``LIBRARY SECONDS``), 16 threads compile the probes until one breaks or time is up.
Under pytest-run-parallel, the one test compiles them through llvmlite as any caller would.
"""

import os
import re
import sys
import threading
import time

from ptxstress.compilers.libllvm import LibLlvm
from ptxstress.inputs.modules import probes
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Toolchain

MODULES = [probe.data for probe in probes()]


def is_broken(ptx: str) -> bool:
    declared = re.findall(r"(prototype_\d+) :", ptx)
    return declared != re.findall(r", (prototype_\d+);", ptx)


def test_llvmlite_on_many_threads() -> None:
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple("nvptx64-nvidia-cuda")
    for ir in MODULES:
        with (
            llvm.create_context() as context,
            llvm.parse_assembly(ir.decode(), context) as module,
            target.create_target_machine(cpu="sm_70", codemodel="default") as machine,
        ):
            assert not is_broken(machine.emit_assembly(module)), "unknown prototype"


def main(library: str, seconds: str) -> None:
    end = time.monotonic() + float(seconds)
    compiler = LibLlvm(Toolchain(library, "libllvm", library), CompileOptions())
    compiler.initialise()

    def loop() -> None:
        while time.monotonic() < end:
            if any(is_broken(compiler.compile(ir).decode()) for ir in MODULES):
                print("unknown prototype", flush=True)
                os._exit(1)

    for _ in range(16):
        threading.Thread(target=loop).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
