import pytest

from ptxstress.model.conclusion import Doubt
from ptxstress.model.evidence import Evidence
from ptxstress.model.settings import Settings
from ptxstress.prose.doubts import sentence
from tests.support import results


@pytest.mark.parametrize(
    ("budget", "advice"),
    [
        ({"time": 10}, "pass --time 40."),
        ({"time": 100}, "pass --time 150."),
        ({"compiles": 100}, "Pass --compiles 500."),
        ({"compiles": 1000}, "Pass --compiles 1500."),
    ],
)
def test_the_budget_advised_is_above_the_one_that_fell_short(budget, advice):
    doubt = Doubt("few-overlapped", (), 200, 300, seconds=40, compiles=500)
    result = results.inconclusive(settings=Settings(**budget))
    assert sentence(doubt, result, Evidence()).endswith(advice)
