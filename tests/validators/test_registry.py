import subprocess
import sys

import pytest

from ptxstress.model.errors import UsageError
from ptxstress.toolchains import nvidia
from ptxstress.validators import jit, nvjitlink, ptxas, registry
from tests.support import fake_cuda
from tests.support.jit_cases import GOOD, RACED, errors, reason_not_checked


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
    assert registry.ask("jit", GOOD) == ("nvjitlink", [])
    assert {found.validator for found in registry.check("jit", RACED)} == {"nvjitlink"}


def test_jit_prefers_the_driver_for_files_that_it_can_take(tmp_path, monkeypatch):
    fake_cuda.install(tmp_path, monkeypatch)
    monkeypatch.setenv("FAKE_STATUS", "218")
    monkeypatch.setenv("FAKE_ERRORS", "ptxas error   : Scripted")
    assert registry.ask("jit", GOOD).validator == "driver"
    assert {found.validator for found in registry.check("jit", RACED)} == {"driver"}
    newer = RACED.replace("sm_70", "sm_90").replace("version 6.0", "version 8.0")
    assert registry.ask("jit", newer).validator == "nvjitlink"


def test_ptxas_reads_what_nvjitlink_cannot(tmp_path, monkeypatch):
    fake_cuda.use(tmp_path / "absent.so", monkeypatch)
    before_the_abi = ".version 1.4\n.target sm_13\n.entry k { ret; }"
    assert registry.ask("jit", before_the_abi).validator == "ptxas"
    misplaced = '.func f() { .pragma "enable_smem_spilling"; ret; }\n.entry k() { call f; }'
    assert errors(registry.check("jit", ".version 8.8\n.target sm_80\n" + misplaced))
    monkeypatch.setattr(nvjitlink, "installed", lambda: jit.Installed([], "it is missing"))
    name, diagnostics = registry.ask("jit", RACED)
    assert (name, errors(diagnostics)[0]) == ("ptxas", (52, "unknown-prototype"))
    monkeypatch.setattr(ptxas, "installed", lambda: jit.Installed([]))
    assert "it is missing" in reason_not_checked(registry.check("jit", RACED))


def test_the_users_own_ptxas_comes_first(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ptxas").write_text("#!/bin/sh\n")
    (tmp_path / "bin/ptxas").chmod(0o755)
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert nvidia.programs("ptxas")[0] == (tmp_path / "bin/ptxas").resolve()
    monkeypatch.setattr(ptxas, "installed", ptxas.installed.__wrapped__)
    assert errors(ptxas.check(RACED)), "one that does not work gives way to the next"


def test_validators_that_are_not_native_load_no_jit():
    script = (
        "import sys; from ptxstress.validators import registry\n"
        "for name in registry.STATIC: registry.check(name, '')\n"
        "assert 'ptxstress.validators.jit' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
