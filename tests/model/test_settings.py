from pathlib import Path

import pytest

from ptxstress import Settings, UsageError


def test_a_lone_name_a_list_and_a_path_mean_what_they_seem_to():
    loose = Settings(modes="threads", llvm_options="-x", fail_on=["drift"], out=Path("o"))
    assert loose == Settings(modes=("threads",), llvm_options=("-x",), fail_on=("drift",), out="o")


def test_levels_are_sorted_and_distinct():
    assert (Settings(threads=4).levels, Settings(threads=(16, 2, 16)).levels) == ((4,), (2, 16))


@pytest.mark.parametrize(
    "wrong",
    [
        {"threads": ()},
        {"threads": (2, 0)},
        {"processes": 257},
        {"compiles": 0},
        {"opt": 4},
        {"seed": -1},
        {"time": 0},
        {"timeout": float("inf")},
        {"cpu": " "},
        {"validators": ("nvdisasm",)},
        {"ignore_names": "(_[0-9]+"},
    ],
)
def test_a_wrong_value_names_its_option(wrong):
    [name] = wrong
    with pytest.raises(UsageError, match=f"^--{name.rstrip('s').replace('_', '-')}"):
        Settings(**wrong)
