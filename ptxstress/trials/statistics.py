"""The little statistics that verdicts need."""

import math

CONVINCING = 10
"""A control must be long enough for a failure rate to predict this many failures in it."""
SIGNIFICANT = 1e-3


def upper_bound(clean: int) -> float:
    """The 95% upper bound on a failure rate, after ``clean`` trials with no failure."""
    return 1 - math.pow(0.05, 1 / clean) if clean else 1.0


def chance(failures: int, trials: int, clean: int) -> float:
    """How likely equal rates are to put all failures among ``trials`` and none among ``clean``.

    This is Fisher's exact test, one-sided, for a control with no failure.
    """
    pooled = trials + clean
    return math.exp(
        math.lgamma(trials + 1)
        - math.lgamma(trials - failures + 1)
        - math.lgamma(pooled + 1)
        + math.lgamma(pooled - failures + 1)
    )
