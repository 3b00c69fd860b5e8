"""What an x86-64 instruction does to memory."""

import re
from functools import cache
from typing import Any, NamedTuple

from ptxstress.locate import emulation
from ptxstress.locate.emulation import Store
from ptxstress.locate.records import Manner

LONGEST = 15
WIDEST = 64
_REGISTER = re.compile(r"[er]([abcd]x|[sd]i|bp)|r(\d+)d?")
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
    store: Store | None = None
    """What it does, if that can be emulated."""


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
        store=_store(found, words[-1]),
    )


def _store(found: Any, name: str) -> Store | None:
    from capstone.x86_const import X86_OP_IMM, X86_OP_MEM

    if name not in emulation.NAMES:
        return None
    target, *sources = found.operands
    if target.type != X86_OP_MEM or target.size not in emulation.WIDTHS:
        return None
    if not sources or sources[0].type == X86_OP_IMM:
        return Store(name, target.size, sources[0].imm if sources else 1)
    register = _REGISTER.fullmatch(found.reg_name(sources[0].reg))
    return Store(name, target.size, f"r{register[1] or register[2]}") if register else None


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
