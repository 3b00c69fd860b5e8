"""Does the commonest stores of locks and counters on a stopped thread's behalf.

Stepping over a store to a protected page takes four stops. This takes one.
"""

from typing import NamedTuple

from ptxstress.locate.ptrace import Registers

_CARRY, _PARITY, _ADJUST, _ZERO, _SIGN, _OVERFLOW = 0x1, 0x4, 0x10, 0x40, 0x80, 0x800
_STATUS = _CARRY | _PARITY | _ADJUST | _ZERO | _SIGN | _OVERFLOW

NAMES = ("mov", "add", "sub", "inc", "dec", "xadd", "xchg", "cmpxchg")
WIDTHS = (4, 8)


class Store(NamedTuple):
    """One of ``NAMES``, whose first operand is in memory and has one of ``WIDTHS``."""

    name: str
    width: int
    source: str | int
    """The 64-bit name of a register, or a constant."""


def perform(store: Store, old: int, registers: Registers) -> int:
    """Return what the memory holds after the store, and update the registers but for RIP."""
    name, width, source = store
    mask = (1 << 8 * width) - 1
    operand = (getattr(registers, source) if isinstance(source, str) else source) & mask
    if name == "cmpxchg":
        if _sum(registers.rax & mask, old, -1, width, registers) == 0:
            return operand
        registers.rax = old
        return old
    if name in ("xadd", "xchg"):
        setattr(registers, str(source), old)
    if name in ("mov", "xchg"):
        return operand
    carry = registers.eflags & _CARRY
    new = _sum(old, operand, -1 if name in ("sub", "dec") else 1, width, registers)
    if name in ("inc", "dec"):
        registers.eflags = registers.eflags & ~_CARRY | carry
    return new


def _sum(left: int, right: int, sign: int, width: int, registers: Registers) -> int:
    """``left + sign * right``, with the flags that the processor would set."""
    top, exact = 1 << 8 * width - 1, left + sign * right
    result = exact % (2 * top)
    addend = right if sign > 0 else ~right
    registers.eflags = (
        registers.eflags & ~_STATUS
        | _CARRY * (exact != result)
        | _PARITY * ((result & 0xFF).bit_count() % 2 == 0)
        | _ADJUST & (left ^ right ^ result)
        | _ZERO * (result == 0)
        | _SIGN * (result >= top)
        | _OVERFLOW * bool((left ^ result) & (addend ^ result) & top)
    )
    return result
