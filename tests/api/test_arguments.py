"""The forms in which a caller naturally passes one thing, or several."""

import ptxstress
from tests.support.cli import SAMPLES


def test_compare_takes_numbers_paths_and_one_string_of_cpus(tmp_path):
    missing = tmp_path / "missing.so"
    rows = ptxstress.compare(llvm=[missing, 99999], cpus="sm_70, sm_80").results
    assert [(row.toolchain.spec, row.settings.cpu) for row in rows] == [
        (spec, cpu) for spec in (str(missing), "99999") for cpu in ("sm_70", "sm_80")
    ]


def test_one_validator_needs_no_list():
    serial, raced = SAMPLES / "llvm9-serial.ptx", SAMPLES / "llvm9-raced.ptx"
    assert ptxstress.validate(raced, validators="symbols").validators == ("symbols",)
    assert ptxstress.diff(serial, raced, validators="symbols").outcome == "invalid"
