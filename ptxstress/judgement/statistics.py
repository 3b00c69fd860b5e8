"""The statistics behind every verdict, and where each constant comes from."""

import math
from bisect import bisect_left

SIGNIFICANT = 1e-3
"""The significance level of one test. A false alarm must pass two tests, against one thread and
against a lock, so a build that runs the check a hundred times should see none."""

CONFIDENCE = 0.95

ENOUGH_OVERLAP = 300
"""A verdict from stress needs this many clean overlapped compiles of the user's modules. They bound
the failure rate at 1%, as 0.99 ** 300 < 0.05, and LLVM 9's race strikes 1% to 10%."""

ENOUGH_OVERLAP_EACH = 60
"""The same for each module that no trace covers: 0.95 ** 60 < 0.05 bounds its rate at 5%."""

FIRST_USES = 20
"""A verdict from stress needs this many new processes, as each tests first use only once. A race
that strikes 14% of processes is missed less than 1 time in 20, as 0.86 ** 20 < 0.05."""

ALONE_PROCESSES = 10
"""In how many new workers a module is compiled alone, to see whether it varies by itself. An even
choice between two outputs, as by a hash seed, is then missed 1 time in 1,000. Rarer variation shows
up in the control of whichever test it affects."""
MOST_ALONE = 120
"""How often a module that differs on one thread is compiled alone, if another module is known to
vary by itself. Variation in one compile of ten is then missed 3 times in a million."""

FAILING_REPEATS = 5
"""How many repeats must fail before the control starts. With k failures, the control must be
SIGNIFICANT ** (-1 / k) - 1 times as long as the repeats: 31 times for 2, 3 for 5, and 1 for 10. At
5, repeats and control together are within about 6% of their shortest, for any failure rate."""

MOST_CONTROL_RUNS = 900
"""A control that needs more runs than this is not started. One failure in one repeat needs 1,000,
so a single failure can never prove a cause."""

CONVINCING = 10
"""A failure counts as gone after enough clean trials to expect this many failures at its recorded
rate. Chance gives that result e ** -10 of the time, and under 4% even at a third of the rate."""


def upper_bound(clean: int) -> float:
    """The upper bound on a failure rate at CONFIDENCE, after ``clean`` trials with no failure.

    This is the Clopper-Pearson bound (Biometrika 26, 1934) for a count of zero.
    """
    return 1 - math.pow(1 - CONFIDENCE, 1 / clean) if clean else 1.0


def chance(failures: int, trials: int, clean: int) -> float:
    """The p-value of ``failures`` in ``trials`` runs, against none in ``clean`` control runs.

    This is Fisher's exact test, one-sided, for a control with no failure. It also holds where the
    trials stop at a set number of failures, as repeats do.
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
