"""What the user docs have shown keeps working: names, arguments, defaults, JSON keys and flags."""

from tests.support.cli import SAMPLES
from tests.support.surface import shown, surface

RELEASED = set((SAMPLES / "released-surface.txt").read_text().splitlines())


def test_nothing_released_is_gone_and_nothing_old_demands_more():
    now = set(surface())
    assert len(RELEASED) > 300
    demands = {line for line in now if " requires " in line}
    assert {line for line in RELEASED - now if " requires " not in line} == set()
    assert {line for line in demands - RELEASED if f"{line.split()[0]}()" in RELEASED} == set()


def test_only_what_the_user_docs_show_is_frozen():
    assert RELEASED - set(shown(RELEASED)) == set()
    assert shown(["Result.verdict", "Result.widest"]) == ["Result.verdict"]
