from dataclasses import replace

import pytest

from ptxstress.validators import nvjitlink
from ptxstress.validators.nvrtc import check
from tests.support.jit_cases import HEADER, RACED, errors, reason_not_checked


def test_the_race_has_the_words_and_lines_that_nvjitlink_gives():
    expected = [replace(found, validator="nvrtc") for found in nvjitlink.check(RACED)]
    assert check(RACED) == expected != []


@pytest.mark.parametrize("text", ["", ".entry k() { ret; }", ".version 7.0\n.entry k() { ret; }"])
def test_a_missing_header_is_an_error(text):
    assert errors(check(text))


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("version 6.0", "version 99.0", "PTX 99.0"),
        ("sm_70", "sm_990", "sm_990"),
        ("size 64", "size 32", "64-bit"),
    ],
)
def test_a_header_that_nvrtc_cannot_stand_in_for(old, new, reason):
    assert reason in reason_not_checked(check(RACED.replace(old, new)))


def test_an_instruction_is_not_blamed_for_the_newer_version_that_nvrtc_writes():
    text = HEADER + ".entry k() { .reg .b32 r; shfl.up.b32 r, r, 1, 0; }"
    assert errors(check(text))
    assert ".version" in reason_not_checked(check(text.replace("7.0", "6.0")))
