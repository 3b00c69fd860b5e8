import pytest

from ptxstress.api.verdict import Facts, decide

OTHER_CAUSES = [
    "machine",
    "flaky",
    "unrepeatable",
    "despite-lock",
    "between-processes",
    "one-process",
    "too-rare",
]


@pytest.mark.parametrize(
    ("causes", "facts", "verdict"),
    [
        ((), {}, "no-race-found"),
        (("nondeterministic",), {}, "no-race-found"),
        ((), {"search_gap": "denied"}, "no-race-found"),
        (("race",), {}, "lock-needed"),
        (("race", "machine"), {"interrupted": True, "overlapped": 5}, "lock-needed"),
        ((), {"forced": True, "overlapped": 0}, "lock-needed"),
        (("leak",), {"overlapped": 0}, "state-leak"),
        (("leak", "race"), {"forced": True}, "state-leak"),
        *(((cause,), {}, "inconclusive") for cause in OTHER_CAUSES),
        ((), {"interrupted": True}, "inconclusive"),
        ((), {"failed_traced": True}, "inconclusive"),
        ((), {"overlapped": 299}, "inconclusive"),
        ((), {"overlapped": 0}, "inconclusive"),
        ((), {"never_overlapped": ("big.ll",)}, "inconclusive"),
        ((), {"probes_missed": True}, "inconclusive"),
        ((), {"stressed": False, "overlapped": 0}, "no-race-found"),
        ((), {"stressed": False, "search_gap": "out of time"}, "inconclusive"),
        ((), {"stressed": False, "probes_missed": True}, "inconclusive"),
    ],
)
def test_the_first_row_that_matches_is_the_verdict(causes, facts, verdict):
    given, advice = decide(Facts(frozenset(causes), **{"overlapped": 300, **facts}))
    assert given == verdict
    assert bool(advice) == (verdict == "inconclusive")
