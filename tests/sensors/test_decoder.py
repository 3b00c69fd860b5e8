"""The agent's decoder against Capstone, on all the code of real libraries."""

import ctypes
import itertools
from collections import Counter

import capstone
import pytest
from capstone.x86_const import X86_OP_MEM
from elftools.elf.elffile import ELFFile

from ptxstress.sensors.native import images, wire
from ptxstress.toolchains.resolve import resolve

NONE, READ, WRITE, UPDATE, ATOMIC = range(5)
STRING = 9
NO_ACCESS = ("lea", "nop", "prefetch", "clflush", "fxsave", "fxrstor", "xsave", "xrstor")
NOT_WATCHED = (*NO_ACCESS, "ldmxcsr", "stmxcsr", "vldmxcsr", "vstmxcsr", "movabs", "vgather")
ONLY_READ = ("cmp", "test", "bt", "push", "call", "jmp", "mul", "imul", "div", "idiv")


def code_of(path):
    with open(path, "rb") as file:  # noqa: PTH123
        return ELFFile(file).get_section_by_name(".text").data()


def c_library():
    return next(image.path for image in images.loaded() if "/libc." in image.path)


def expected_use(instruction, position):
    """Capstone's own table of accesses is wrong for many stores, so this goes by the syntax."""
    *prefixes, name = instruction.mnemonic.split()
    if "lock" in prefixes or name == "xchg":
        return {ATOMIC}
    return {READ} if position or name in ONLY_READ else {WRITE, UPDATE}


@pytest.mark.parametrize(
    ("path", "most"),
    [
        (c_library, None),
        pytest.param(lambda: resolve("22").library, 1_500_000, marks=pytest.mark.slow),
    ],
)
def test_lengths_widths_and_directions_agree(path, most):
    decode = ctypes.CDLL(str(wire.LIBRARY)).ptxstress_decode
    decode.argtypes = [ctypes.c_uint64]
    code = code_of(path())[: most and 4 * most]
    memory = ctypes.create_string_buffer(code, len(code) + 16)
    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    disassembler.skipdata = True
    listing = disassembler.disasm_lite(code, 0)
    forms = {
        (name, code[at : at + 3], size): at for at, size, name, _ in listing if name != ".byte"
    }
    disassembler.detail, wrong, checked = True, Counter(), 0
    for at in itertools.islice(forms.values(), most):
        [found] = disassembler.disasm(code[at : at + 15], 0, 1)
        length, use, width, flow = decode(ctypes.addressof(memory) + at).to_bytes(4, "little")
        name = found.mnemonic.split()[-1]
        if length != found.size and not name.startswith(
            ("f", "wait")
        ):  # it joins fwait to the next
            wrong["length", name] += 1
        operands = [(n, each) for n, each in enumerate(found.operands) if each.type == X86_OP_MEM]
        if operands and flow != STRING and not name.startswith((*NOT_WATCHED, "f", "in", "out")):
            [(position, operand)], checked = operands, checked + 1
            # Capstone gives the whole register's size for the comparing of one number.
            is_as_wide = width == operand.size or "comis" in name or width > operand.size >= 4
            if use not in expected_use(found, position) or not is_as_wide:
                wrong[name, use, width, operand.size] += 1
    assert checked > 1000
    assert not wrong
