"""What an x86-64 instruction does to memory."""

from functools import cache
from typing import Any, NamedTuple

LONGEST = 15
WIDEST = 64


class Instruction(NamedTuple):
    length: int
    width: int | None
    """The bytes of its memory operand; None if a mask decides, or if it cannot be decoded."""
    atomic: bool = False
    repeated: bool = False
    """It is ``rep movs`` or ``rep stos``, which moves RCX times its width."""
    copies: bool = False


@cache
def decode(code: bytes) -> Instruction:
    """The first instruction in ``code``."""
    from capstone.x86_const import X86_OP_MEM

    found = next(_disassembler().disasm(code, 0, 1), None)
    if found is None:
        return Instruction(0, None)
    words = found.mnemonic.split()
    widths = [operand.size for operand in found.operands if operand.type == X86_OP_MEM]
    masked = "{k" in found.op_str or "maskmov" in words[-1]
    return Instruction(
        found.size,
        max(widths) if widths and not masked else None,
        atomic="lock" in words or words[-1] == "xchg",
        repeated=words[0] == "rep" and words[-1].startswith(("movs", "stos")),
        copies=len(widths) == 2,
    )


@cache
def _disassembler() -> Any:
    import capstone

    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    disassembler.detail = True
    return disassembler
