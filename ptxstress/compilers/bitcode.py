"""Reads LLVM's version from bitcode that it wrote, for releases that lack LLVMGetVersion."""

import re

_CHAR6 = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_IDENTIFICATION_BYTES = 128


def producer_version(bitcode: bytes) -> str | None:
    """The version in the identification block that opens ``bitcode``.

    The block holds a length and then a string such as ``LLVM9.0.1``. That is in LLVM's char6
    encoding, or in VBR6 if a character does not fit. It is not aligned, so each bit offset is
    tried.
    """
    number = int.from_bytes(bitcode[:_IDENTIFICATION_BYTES], "little")
    for offset in range(6):
        chunks = [number >> bit & 63 for bit in range(offset, _IDENTIFICATION_BYTES * 8, 6)]
        short = "".join(_CHAR6[chunk] for chunk in chunks)
        if found := re.search(r"(.)(LLVM.*)", short):
            text = found[2][: _CHAR6.index(found[1])]
        else:
            text = _variable_width_text(chunks)
        if version := re.search(r"LLVM(\d+\.\d+\.\d+)", text):
            return version[1]
    return None


def _variable_width_text(chunks: list[int]) -> str:
    """Decode chunks that carry 5 bits each, and a sixth that says whether more follow."""
    characters, value, shift = [], 0, 0
    for chunk in chunks:
        value |= (chunk & 31) << shift
        shift += 5
        if not chunk & 32:
            characters.append(chr(value) if value < 128 else "?")
            value = shift = 0
    return "".join(characters)
