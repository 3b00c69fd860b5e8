"""Identify the format of a file from its first bytes."""

import re

from ptxstress.inputs.text import decode
from ptxstress.model.module import is_bitcode

HEAD = 1 << 16
"""How many bytes ``identify`` looks at."""

BINARY = "binary data"
BITCODE = "LLVM bitcode"
CUBIN = "a cubin"
CUDA_SOURCE = "C++ or CUDA source"
IR = "LLVM IR"
MACH_O = "a macOS binary"
PTX = "PTX"
STATIC_LIBRARY = "a static library"

_EM_CUDA = (190).to_bytes(2, "little")
_MAGIC = (
    (b"\x7fELF", "an ELF binary"),
    ((b"!<arch>\n", b"!<thin>\n"), STATIC_LIBRARY),
    ((b"\x50\xed\x55\xba", b"\xb1\x43\x62\x46"), "a CUDA fat binary"),
    (b"\xed\x43\x4e\x7f", "NVIDIA's LTO IR"),
    (b"\x03\x02\x23\x07", "SPIR-V"),
    (b"ML\xefR", "MLIR bytecode"),
    ((b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"), MACH_O),
    ((b"MZ\x90\0", b"MZx\0"), "a Windows binary"),
    (b"\0\x05\x16\x07", "macOS file metadata"),
    ((b"PK\x03\x04", b"PK\x05\x06"), "a zip archive"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"\xfd7zXZ\0", "an xz archive"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard archive"),
    (tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)), "a bzip2 archive"),
    (b"7z\xbc\xaf", "a 7-Zip archive"),
    (b"%PDF-", "a PDF document"),
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_LEADING_COMMENTS = re.compile(r"(?:\s+|//[^\n]*|;[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_OPENINGS = (
    (r"version https://git-lfs\.", "a Git LFS pointer (see `git lfs pull`)"),
    (r"\.(?:version|target|address_size|visible|entry|func)\b", PTX),
    (r"source_filename\s*=|target\s+(?:triple|datalayout)\b|(?:define|declare)\s", IR),
    (r'[%@$!](?:[-\w$.]+|"[^"\n]*")\s*=', IR),
    (r"(?i:<!doctype html|<html)", "an HTML page"),
    (r"(?:INPUT|GROUP)\s*\(", "a linker script"),
    (r"%(?:\{|top\s*\{|option\s)", "a lex source file"),
    (r'#\s*(?:include\s*[<"]|pragma\s)|extern\s+"C"|__global__\s', CUDA_SOURCE),
    (r"\{\\rtf", "an RTF document"),
)


def identify(data: bytes) -> str | None:
    """The format of ``data``, such as "a zip archive"; None for text of no known format."""
    if is_bitcode(data):
        return BITCODE
    if data.startswith(b"\x7fELF") and data[18:20] == _EM_CUDA:
        return CUBIN
    for magic, kind in _MAGIC:
        if data.startswith(magic):
            return kind
    if data[257:263] in (b"ustar\0", b"ustar "):
        return "a tar archive"
    text = decode(data[:HEAD])
    comments = _LEADING_COMMENTS.match(text)
    code = text[comments.end() :] if comments else text
    for opening, kind in _OPENINGS:
        if re.match(opening, code):
            return kind
    # A NUL near the start means binary data, unless it is UTF-16 or UTF-32 text, which decodes to
    # mostly ASCII.
    has_zeros = b"\0" in data[:4] and 2 * len(text.encode("ascii", "ignore")) <= len(text)
    return BINARY if has_zeros or _CONTROL.search(text) else None
