"""Overlap under forced schedules."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ptxstress.compilers.clock import EmitClock


@pytest.mark.parametrize(
    ("schedule", "overlapped"),
    [("AaBb", False), ("ABab", True), ("ABba", True)],
)
def test_calls_overlap_only_if_one_starts_inside_the_other(schedule, overlapped):
    """A capital enters that thread's call, and a small letter leaves it."""
    clock = EmitClock()
    with ThreadPoolExecutor(1) as a, ThreadPoolExecutor(1) as b:
        for letter in schedule:
            move = clock.__enter__ if letter.isupper() else clock.__exit__
            {"a": a, "b": b}[letter.lower()].submit(move).result()
        assert [pool.submit(clock.take).result().overlapped for pool in (a, b)] == [overlapped] * 2
        assert a.submit(clock.take).result() is None


def test_optimising_and_emitting_count_as_one_call():
    clock = EmitClock()
    with ThreadPoolExecutor(1) as other:
        other.submit(clock.__enter__).result()
        with clock:
            other.submit(clock.__exit__).result()
        with clock:
            pass
    emit = clock.take()
    assert (emit.overlapped, emit.crowd) == (True, 2)
