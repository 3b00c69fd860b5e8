import pytest

from ptxstress.model.conclusion import Conclusion
from ptxstress.model.shared_state import Audit
from ptxstress.prose.advice import after_the_cure
from tests.support import results

INCOMPLETE = "The search is not complete, so another race may call for a wider lock."
ONLY_STRESS = "Only stress has tested this cure, so another race may call for a wider lock."


@pytest.mark.parametrize(
    ("changes", "caveats"),
    [
        ({}, []),
        ({"audit": Audit("partial")}, [INCOMPLETE]),
        ({"audit": Audit("off")}, [ONLY_STRESS]),
        ({"audit": Audit("unavailable"), "lock_scope": "first-use"}, [ONLY_STRESS]),
        ({"shared_state": ()}, [ONLY_STRESS]),
        ({"audit": Audit("off"), "lock_scope": "compile"}, []),
    ],
)
def test_a_narrow_cure_has_a_caveat_unless_a_complete_search_has_tested_it(changes, caveats):
    conclusion = Conclusion(verdict="lock-needed")
    assert list(after_the_cure(results.racy(**changes), conclusion)) == caveats
