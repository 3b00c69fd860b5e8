"""What an x86-64 instruction does to memory."""

from functools import cache
from typing import Any, NamedTuple

from ptxstress.tracing.records import Manner

LONGEST = 15
WIDEST = 64
_BLIND = ("add", "sub", "inc", "dec", "and", "or", "xor")


class Instruction(NamedTuple):
    length: int
    width: int | None
    """The bytes of its memory operand; None if a mask decides, or if it cannot be decoded."""
    manner: Manner = "plain"
    repeated: bool = False
    """It is ``rep movs`` or ``rep stos``, which moves RCX times its width."""
    copies: bool = False
    conditional: bool = False
    """It is a compare-and-exchange, which stores nothing new unless it sets the zero flag."""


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
        _manner(words),
        repeated=words[0] == "rep" and words[-1].startswith(("movs", "stos")),
        copies=len(widths) == 2,
        conditional=words[-1].startswith("cmpxchg"),
    )


def _manner(words: list[str]) -> Manner:
    if words[-1] in _BLIND and "lock" in words:
        return "blind"
    return "atomic" if "lock" in words or words[-1] == "xchg" else "plain"


@cache
def _disassembler() -> Any:
    import capstone

    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    disassembler.detail = True
    return disassembler
