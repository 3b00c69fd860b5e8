"""Is a recorded failure back, and if it is not, does that show it to be gone?"""

from dataclasses import dataclass
from typing import Literal

from ptxstress.judgement.statistics import CONVINCING
from ptxstress.model.faults import DRIFT_KIND, MACHINE_KINDS
from ptxstress.model.shared_state import AuditStatus
from ptxstress.model.trial import Trial

ReplayDoubt = Literal[
    "same-build",
    "unknown-build",
    "other-failure",
    "cached",
    "ignores-input",
    "incomparable",
    "search-gap",
    "no-rate",
    "too-few",
]


@dataclass(frozen=True, kw_only=True)
class ReplayEvidence:
    """What a replay measured when the failure did not come back."""

    build: Literal["same", "different", "unknown"]
    has_other_failures: bool = False
    source: Literal["compile", "cache", "constant"] = "compile"
    """Where the failing module's outputs come from."""
    varies: bool = False
    """The recorded failure was ``different`` code, but the module's output varies by itself."""
    search: AuditStatus = "off"
    is_search_enough: bool = True
    """False where the compiler has state that no trace sees."""
    chances: int = 0
    """How many times the failure could have occurred under stress."""
    needed: int | None = None


def is_same_kind(recorded: str, seen: str, is_hazard: bool) -> bool:
    """Whether ``seen`` matches the recorded kind of failure.

    A hazard corrupts memory or state, so under a hazard any failure matches.
    """
    is_failure = recorded != DRIFT_KIND and seen not in ("identical", DRIFT_KIND, *MACHINE_KINDS)
    return seen == recorded or (is_hazard and is_failure)


def times_needed(failures: int, times: int, trial: Trial, is_failure: bool) -> int | None:
    """How many tries should give CONVINCING failures at the recorded rate; None with no rate."""
    if not failures:
        return None
    needed = -(-CONVINCING * times // failures)
    if trial.batch is None and trial.threads == 1 and is_failure:
        # A leak may have set in only after every one of the clean compiles.
        return max(needed, times - failures + CONVINCING)
    return needed


def doubts(evidence: ReplayEvidence) -> list[ReplayDoubt]:
    """Why the failure cannot be called fixed. One reason is that the build has not changed."""
    is_searched = evidence.search == "complete" and evidence.is_search_enough
    found: dict[ReplayDoubt, bool] = {
        "same-build": evidence.build == "same",
        "unknown-build": evidence.build == "unknown",
        "other-failure": evidence.has_other_failures,
        "cached": evidence.source == "cache",
        "ignores-input": evidence.source == "constant",
        "incomparable": evidence.varies,
        "search-gap": evidence.search == "partial",
        "no-rate": not is_searched and evidence.needed is None,
        "too-few": not is_searched and evidence.chances < (evidence.needed or 0),
    }
    return [doubt for doubt, holds in found.items() if holds]
