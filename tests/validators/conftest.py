import pytest

from tests.support.jit_cases import PTXAS


@pytest.fixture(autouse=True)
def ptxas_of_the_wheel(monkeypatch):
    """Put it ahead of whatever toolkit the machine has."""
    monkeypatch.setenv("CUDA_HOME", str(PTXAS.parents[1]))
