"""Text as editors, shells and compilers save it, turned into one plain form."""

import codecs
import json
import re

_KEEP_APART = "ptxstress.keep-apart"
_LINE_END = re.compile(r"\r\r\n|\r\n?")  # CR CR LF comes from converting to CRLF twice
_PADDING = "\0\x1a \t\r\n"
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def decode(data: bytes) -> str:
    """The text in ``data``, with LF line ends and a final newline unless it is empty.

    UTF-8, UTF-16 and UTF-32 are read with or without a byte-order mark, and other bytes as
    Latin-1. Trailing NULs are dropped. It never raises.
    """
    return plain(characters(data))


def characters(data: bytes) -> str:
    """Decode ``data`` and change nothing else. Undecodable bytes become lone surrogates."""
    # JSON's detection works for any text that starts with a byte-order mark or with ASCII.
    return data.decode(json.detect_encoding(data), _KEEP_APART)


def plain(text: str) -> str:
    """``text`` with undecodable bytes read as Latin-1, LF line ends and no trailing padding."""
    text = _LINE_END.sub("\n", text.rstrip(_PADDING))
    return (text if text.isascii() else text.translate(_STRAY_BYTES)) + "\n" * bool(text)


def early_end(text: str) -> str | None:
    """Why a compiler would read only a part of the plain ``text``, if that is so."""
    if "\0" not in text:
        return None
    line = text.count("\n", 0, text.index("\0")) + 1
    return f"it has a NUL byte on line {line}, where a JIT would stop reading"


def printable(name: str) -> str:
    """``name`` with control characters and undecodable bytes written as escapes."""
    return _UNPRINTABLE.sub(_escape, name)


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    code = _STRAY_BYTES.get(code, code)
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def _keep_apart(error: UnicodeError) -> tuple[str, int]:
    """Like ``surrogateescape``, but also takes half a wide character, such as a trailing NUL."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("ascii", "surrogateescape"), error.end


codecs.register_error(_KEEP_APART, _keep_apart)
