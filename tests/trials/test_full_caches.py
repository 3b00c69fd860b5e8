"""Whether a full cache can be hidden, for a compiler that is simulated in this process."""

import pytest

from ptxstress.files.view import Footprint
from ptxstress.model.settings import CompileOptions
from ptxstress.trials.full_caches import Files, hide_full_caches

PTX = ".version 6.0\n.target sm_70\n.address_size 64\n.visible .func f_%d()\n{\nret;\n}\n"


@pytest.mark.parametrize(("ignore_names", "can_be_hidden"), [(("_[0-9]+",), True), ((), False)])
def test_ignored_names_may_change_once_the_cache_is_hidden(tmp_path, ignore_names, can_be_hidden):
    (entry := tmp_path / "entry").write_text(PTX % 1)

    def attempt(options):
        footprint = Footprint()
        (footprint.written if options.cache_dirs else footprint.read).add(str(entry))
        return {"module": (PTX % (2 if options.cache_dirs else 1)).encode()}, footprint

    _, files = hide_full_caches(CompileOptions(), attempt, ignore_names)
    expected = ((str(tmp_path),), None) if can_be_hidden else ((), str(tmp_path))
    assert (files.hidden, files.full) == expected


def test_a_later_look_that_finds_nothing_does_not_erase_what_an_earlier_one_found():
    found = Files(("/hidden",), "/full", are_written=True)
    assert found | Files() == Files() | found == found | found == found
