"""Leaves most cases of a parametrised test to ``make test-all``."""

import pytest


def slow_but(quick, cases, name=lambda case: None):
    """The ``cases``, of which all but the ``quick`` ones are marked as slow."""
    return [
        pytest.param(case, marks=() if case in quick else pytest.mark.slow, id=name(case))
        for case in cases
    ]
