"""Makes interpreter.hex from interpreter.ll: ``python -m tests.support.assemble [FILE]``."""

import io
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

from ptxstress.compilers import one_call
from ptxstress.toolchains.resolve import resolve

SOURCE = Path(one_call.__file__).with_name("interpreter.ll")
CODE = SOURCE.with_suffix(".hex")
ASSEMBLER = "llvmlite==0.44.0"
"""One exact release, since another would choose other instructions."""


def assemble():
    sys.path.insert(0, str(Path(resolve(ASSEMBLER).library).parents[2]))
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module = llvm.parse_assembly(SOURCE.read_text())
    module.verify()
    target = llvm.Target.from_triple(module.triple)
    machine = target.create_target_machine(cpu="x86-64", reloc="pic", codemodel="small")
    elf = ELFFile(io.BytesIO(machine.emit_object(module)))
    assert elf.get_section_by_name(".rela.text") is None, "the code must need no linking"
    return elf.get_section_by_name(".text").data().hex("\n", -32) + "\n"


if __name__ == "__main__":
    Path(*sys.argv[1:] or [CODE]).write_text(assemble())
