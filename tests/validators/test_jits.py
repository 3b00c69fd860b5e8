"""What every JIT that needs no GPU must say alike."""

import pytest

from ptxstress.validators import registry
from tests.support.jit_cases import HEADER, INVALID, UNRESOLVED, VALID, errors


@pytest.fixture(params=["nvjitlink", "nvrtc", "ptxas"])
def check(request):
    return lambda text: registry.check(request.param, text)


@pytest.mark.parametrize("case", VALID)
def test_valid(check, case):
    assert check(VALID[case]) == []


@pytest.mark.parametrize("case", INVALID)
def test_invalid(check, case):
    code, line, kind = INVALID[case]
    assert errors(check(HEADER + code))[0] == (line, kind)


def test_an_accent_above_the_header(check):
    assert errors(check("//\n// café\n" + HEADER)) == [(2, "invalid-ptx")]


@pytest.mark.parametrize("case", UNRESOLVED)
def test_an_external_symbol_is_a_warning_that_names_it(check, case):
    (warning,) = check(HEADER + UNRESOLVED[case])
    assert (warning.severity, warning.line, warning.kind) == ("warning", 4, "unresolved-symbol")
    assert "'far'" in warning.message
