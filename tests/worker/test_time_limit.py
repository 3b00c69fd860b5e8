import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ptxstress.worker.time_limit import TimeIsUp, time_limit


def compute_for_ever():
    with time_limit(time.monotonic() + 0.01):
        while True:
            pass


def test_a_block_that_overruns_is_broken_off_on_any_thread():
    with pytest.raises(TimeIsUp):
        compute_for_ever()
    with ThreadPoolExecutor(1) as pool:
        assert isinstance(pool.submit(compute_for_ever).exception(), TimeIsUp)


@pytest.mark.parametrize("seconds", [60, math.inf])
def test_a_block_that_ends_in_time_is_left_alone(seconds):
    with time_limit(time.monotonic() + seconds):
        total = sum(range(1000))
    assert total == 499_500
