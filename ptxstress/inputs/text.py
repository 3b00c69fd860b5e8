"""Text as editors, shells and compilers save it, turned into one plain form."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 512
_PADDING = "\0\x1a \t\r\n"
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def decode(data: bytes) -> str:
    """The text in ``data``, with LF line ends and a final newline unless it is empty.

    UTF-8, UTF-16 and UTF-32 are read with or without a byte-order mark, and bytes that are not
    UTF-8 as Latin-1. Trailing NULs are dropped. It never raises.
    """
    return plain_lines(latin1_for_stray_bytes(characters(data)))


def characters(data: bytes) -> str:
    """Undo the encoding alone. Bytes that are not UTF-8 stay apart, as with ``surrogateescape``."""
    encoding = _wide_encoding(data)
    if encoding is None:
        return data.decode("utf-8", "surrogateescape").lstrip("\ufeff")
    # A single NUL after wide text is half a character.
    return data.decode(encoding, "replace").removesuffix("\ufffd").lstrip("\ufeff")


def latin1_for_stray_bytes(text: str) -> str:
    """Read as Latin-1 the bytes that ``characters`` kept apart."""
    return text if text.isascii() else text.translate(_STRAY_BYTES)


def plain_lines(text: str) -> str:
    """End every line with LF, and drop the padding at the end."""
    text = text.rstrip(_PADDING)
    if "\r" in text:
        # A lone CR ends lines only in a file that has no LF. A second conversion to CRLF leaves
        # CR CR LF.
        ending = "\n" if "\n" in text else "\r"
        text = "\n".join(line.rstrip("\r") for line in text.split(ending))
    return text + "\n" if text else ""


def printable(name: str) -> str:
    """``name`` with control characters and undecodable bytes written as escapes."""
    return _UNPRINTABLE.sub(_escape, name)


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    code = _STRAY_BYTES.get(code, code)
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, mostly-ASCII text shows by which of its bytes are zero.
    sample = data[:_SAMPLE].rstrip(b"\0")
    for width, bits in ((4, 32), (2, 16)):
        columns = [sample[start::width] for start in range(width)]
        zero = [2 * column.count(0) > len(column) for column in columns]
        if len(sample) > width and not zero[0] and all(zero[1:]):
            return f"utf-{bits}-le"
        if len(sample) > width and not zero[-1] and all(zero[:-1]):
            return f"utf-{bits}-be"
    return None
