"""The statistics behind every verdict, and where each constant comes from."""

import math
from bisect import bisect_left

SIGNIFICANT = 1e-3
"""How often one test may take chance for a cause. A false alarm has to pass two, against one
thread and against a lock; and a build that runs the check a hundred times should see none."""

CONFIDENCE = 0.95

ENOUGH_OVERLAP = 300
"""The clean overlapped compiles of the user's modules that a verdict from stress takes. They
bound the failure rate at 1%, as 0.99 ** 300 < 0.05, and LLVM 9's race strikes 1% to 10%."""

ENOUGH_OVERLAP_EACH = 60
"""The same for each module that no trace covers: 0.95 ** 60 < 0.05 bounds its rate at 5%."""

FIRST_USES = 20
"""The fewest fresh processes, since each has one first use. A race that strikes 14% of them is
missed less than 1 time in 20, as 0.86 ** 20 < 0.05, and one that strikes half 1 time in 10 ** 6."""

ALONE_PROCESSES = 10
"""The new workers in which a module is compiled first, to see whether it varies by itself. A choice
between two outputs, as by a hash seed, is then missed 1 time in 1,000. A rarer one shows in the
control of whichever test it comes up in."""

FAILING_REPEATS = 5
"""How often a suspect is brought back before its control runs. With k failures the control must be
SIGNIFICANT ** (-1 / k) - 1 times as long as the repeats: 31 times for 2, 3 for 5, and 1 for 10.
Repeats and control together are then shortest from 5 down, for any rate."""

MOST_CONTROL_RUNS = 900
"""A control that would take more is not started. One failure in one repeat takes 1,000, so no
single failure can ever pass for a cause."""

CONVINCING = 10
"""A failure counts as gone after as many trials as its rate predicts so many failures in: at the
same rate, e ** -10 of such runs are clean, and at a third of it still under 4%."""


def upper_bound(clean: int) -> float:
    """The upper bound on a failure rate at CONFIDENCE, after ``clean`` trials with no failure.

    This is the Clopper-Pearson bound (Biometrika 26, 1934) for a count of zero.
    """
    return 1 - math.pow(1 - CONFIDENCE, 1 / clean) if clean else 1.0


def chance(failures: int, trials: int, clean: int) -> float:
    """How likely equal rates are to put all failures among ``trials`` and none among ``clean``.

    This is Fisher's exact test, one-sided, for a control with no failure. It also holds where
    the trials stop at a set number of failures, as repeats do.
    """
    pooled = trials + clean
    return math.exp(
        math.lgamma(trials + 1)
        - math.lgamma(trials - failures + 1)
        - math.lgamma(pooled + 1)
        + math.lgamma(pooled - failures + 1)
    )


def clean_needed(failures: int, trials: int, level: float = SIGNIFICANT) -> int:
    """The clean control runs that bring ``chance`` under ``level``, or MOST_CONTROL_RUNS + 1."""
    counts = range(MOST_CONTROL_RUNS + 1)
    return bisect_left(counts, True, key=lambda clean: chance(failures, trials, clean) < level)
