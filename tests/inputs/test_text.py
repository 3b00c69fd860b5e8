import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptxstress.inputs.text import decode, printable

CLEAN = "; café\ndefine void @f() {\n  ret void\n}\n"
ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "latin-1",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-be",
]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_way_of_saving_gives_the_same_text(encoding):
    for newline in ("\n", "\r\n", "\r", "\r\r\n"):
        for end in ("\n", "", "\n\0", "\0\n", "\n\n\x1a"):
            data = (CLEAN[:-1] + end).replace("\n", newline).encode(encoding)
            assert decode(data) == decode(data + b"\0") == CLEAN


def test_one_stray_byte_does_not_spoil_the_utf8_around_it():
    assert decode("é ".encode() + b"\xe9") == "é é\n"


@given(st.binary())
def test_any_bytes_give_text_that_can_be_written(data):
    text = decode(data)
    text.encode()
    assert not text or text.endswith("\n")


def test_printable():
    assert printable("a b é\udce9\n\x1b[0m.ll") == "a b é\\xe9\\x0a\\x1b[0m.ll"
