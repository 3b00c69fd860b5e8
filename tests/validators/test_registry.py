import subprocess
import sys

import pytest

from ptxstress.model.errors import UsageError
from ptxstress.validators import registry
from tests.support import fake_cuda
from tests.support.jit_cases import GOOD, RACED, errors


@pytest.mark.parametrize("name", registry.NAMES)
def test_every_validator_passes_good_ptx(name):
    assert errors(registry.check(name, GOOD)) == []


def test_the_static_validator_and_the_jit_agree_on_the_race():
    for name in ("symbols", "jit"):
        assert (58, "unknown-prototype") in errors(registry.check(name, RACED))


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(UsageError, match="symbols, calls"):
        registry.check("registry", GOOD)


def test_jit_without_a_gpu(tmp_path, monkeypatch):
    fake_cuda.use(tmp_path / "absent.so", monkeypatch)
    assert registry.default_jit() == "nvjitlink"
    assert {found.validator for found in registry.check("jit", RACED)} == {"nvjitlink"}


def test_jit_prefers_the_driver_for_files_that_it_can_take(tmp_path, monkeypatch):
    fake_cuda.install(tmp_path, monkeypatch)
    monkeypatch.setenv("FAKE_STATUS", "218")
    monkeypatch.setenv("FAKE_ERRORS", "ptxas error   : Scripted")
    assert registry.default_jit() == "driver"
    assert {found.validator for found in registry.check("jit", RACED)} == {"driver"}
    newer = RACED.replace("sm_70", "sm_90").replace("version 6.0", "version 8.0")
    assert {found.validator for found in registry.check("jit", newer)} == {"nvjitlink"}


def test_validators_that_are_not_native_load_no_jit():
    script = (
        "import sys; from ptxstress.validators import registry\n"
        "for name in set(registry.NAMES) - registry.NATIVE: registry.check(name, '')\n"
        "assert 'ptxstress.validators.jit_support' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
