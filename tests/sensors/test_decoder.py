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
from tests.support import native

NONE, READ, WRITE, UPDATE, ATOMIC = range(5)
STRING = 9
READS_FLAGS, SETS_FLAGS = 1, 2
PARTS = {
    name: (number, is_whole)
    for number, names in enumerate(
        [(f"r{x}x", f"e{x}x", f"{x}x", f"{x}l", f"{x}h") for x in "acdb"]
        + [(f"r{x}", f"e{x}", x, f"{x}l") for x in ("sp", "bp", "si", "di")]
        + [(f"r{n}", f"r{n}d", f"r{n}w", f"r{n}b") for n in range(8, 16)]
    )
    for name, is_whole in zip(names, (True, True, False, False, False), strict=False)
}
"""For each name, its general register, and whether a write replaces all of it."""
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


LIBRARIES = pytest.mark.parametrize(
    ("path", "most"),
    [
        (c_library, None),
        pytest.param(lambda: resolve("22").library, 1_500_000, marks=pytest.mark.slow),
    ],
)


def each_form(path, most, function):
    """One instruction of each form, with what this function of the agent makes of it."""
    ask = getattr(ctypes.CDLL(str(wire.LIBRARY)), function)
    ask.argtypes, ask.restype = [ctypes.c_uint64], ctypes.c_uint64
    code = code_of(path())[: most and 4 * most]
    memory = ctypes.create_string_buffer(code, len(code) + 16)
    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    disassembler.skipdata = True
    listing = disassembler.disasm_lite(code, 0)
    forms = {
        (name, code[at : at + 3], size): at for at, size, name, _ in listing if name != ".byte"
    }
    disassembler.detail = True
    for at in itertools.islice(forms.values(), most):
        [found] = disassembler.disasm(code[at : at + 15], 0, 1)
        yield found, ask(ctypes.addressof(memory) + at).to_bytes(8, "little")


@LIBRARIES
def test_lengths_widths_and_directions_agree(path, most):
    wrong, checked = Counter(), 0
    for found, (length, use, width, flow, *_) in each_form(path, most, "ptxstress_decode"):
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


@LIBRARIES
def test_no_register_or_flag_is_taken_for_unneeded_by_mistake(path, most):
    """Capstone forgets that some forms of `test` set the flags."""
    wrong, understood = Counter(), 0
    for found, effect in each_form(path, most, "ptxstress_effect"):
        reads, overwrites = (int.from_bytes(effect[n : n + 2], "little") for n in (0, 2))
        if reads == 0xFFFF:
            continue
        read, written = ([*map(found.reg_name, each)] for each in found.regs_access())
        is_zeroing = found.mnemonic == "xor" and len(set(found.op_str.split(", "))) == 1
        needed = {PARTS[name][0] for name in read if name in PARTS and not is_zeroing} - {4}
        replaced = {PARTS[name][0] for name in written if name in PARTS and PARTS[name][1]}
        is_right = (
            all(reads >> number & 1 for number in needed)
            and all(number in replaced for number in range(16) if overwrites >> number & 1)
            and (effect[4] == READS_FLAGS or "rflags" not in read)
            and (effect[4] != SETS_FLAGS or "rflags" in written or found.mnemonic == "test")
        )
        wrong[f"{found.mnemonic} {found.op_str}"] += not is_right
        understood += 1
    assert understood > 1000
    assert not +wrong


MAXIMUM = {
    "load": "mov rax, [rdi + 8]",
    "compare": "cmp rax, rsi",
    "skip": "jae 2f",
    "swap": "lock cmpxchg [rdi + 8], rsi",
    "retry": "jne 1b",
    "after": "xor eax, eax",
}


@pytest.mark.parametrize(
    ("changes", "load", "swap"),
    [
        ({}, True, True),
        ({"compare": "cmp rsi, rax", "skip": "jge 2f"}, True, True),
        ({"retry": "je 2f; cmp rax, rsi; jb 3b; nop"}, True, True),
        ({"skip": "jb 3f; jmp 2f", "retry": "je 2f; jmp 1b"}, True, True),
        ({"load": "mov rax, [rdi]"}, False, True),
        ({"load": "mov eax, [rdi + 8]"}, False, True),
        ({"load": "mov rcx, [rdi + 8]"}, False, True),
        ({"load": "mov rax, [rax]", "swap": "lock cmpxchg [rax], rsi"}, False, True),
        ({"after": "add rax, 1"}, False, False),
        ({"after": "mov eax, 0; setb cl"}, False, False),
        ({"after": "test rsi, rsi"}, False, False),
        ({"skip": "je 2f"}, False, False),
        ({"skip": "jae 1b"}, False, False),
        ({"skip": "jae 2f; mov rcx, rax"}, False, False),
        ({"compare": "cmp rax, rdx"}, False, False),
        ({"swap": "cmpxchg [rdi + 8], rsi"}, False, False),
        ({"retry": "jne 2f"}, False, False),
        ({"retry": "jne 1b; mov ecx, 1"}, False, False),
    ],
)
def test_only_a_maximum_whose_result_is_unused_is_one_update(tmp_path, changes, load, swap):
    code = "load: {load}; 1: {compare}; {skip}; 3: swap: {swap}; {retry}; 2: {after}; ret"
    code = code.format_map(MAXIMUM | changes)
    source = f'asm(".intel_syntax noprefix; .text; .globl load, swap; {code}; .att_syntax");'
    library = ctypes.CDLL(str(native.build(tmp_path / "loop.so", source)))
    ask = ctypes.CDLL(str(wire.LIBRARY)).ptxstress_keeps_an_extreme
    ask.restype = ctypes.c_bool
    assert (ask(library.load), ask(library.swap)) == (load, swap)
