"""What was released keeps working: names, arguments, defaults, JSON keys and flags."""

import pytest

from tests.support.cli import SAMPLES
from tests.support.surface import surface

RELEASES = sorted(SAMPLES.glob("surface-*.txt"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_nothing_released_is_gone_and_nothing_old_demands_more(release):
    then, now = set(release.read_text().splitlines()), set(surface())
    assert len(then) > 500
    demands = {line for line in now if " requires " in line}
    assert {line for line in then - now if " requires " not in line} == set()
    assert {line for line in demands - then if f"{line.split()[0]}()" in then} == set()
