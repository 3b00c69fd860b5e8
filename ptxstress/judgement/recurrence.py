"""Is a recorded failure back, and if it is not, does that show it to be gone?"""

from dataclasses import dataclass
from typing import Literal

from ptxstress.judgement.statistics import CONVINCING
from ptxstress.model.faults import DRIFT_KIND, MACHINE_KINDS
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
    """What was measured of a failure that did not come back."""

    build: Literal["same", "different", "unknown"]
    has_other_failures: bool = False
    source: Literal["compile", "cache", "constant"] = "compile"
    """Where the failing module's outputs come from."""
    varies: bool = False
    """The failure was other code, and the module's output now varies by itself."""
    search: Literal["complete", "partial", "unavailable", "off"] = "off"
    is_search_enough: bool = True
    """False where the compiler has state that no trace sees."""
    chances: int = 0
    """The times under stress at which it could have come."""
    needed: int | None = None


def is_same_kind(recorded: str, seen: str, is_hazard: bool) -> bool:
    """A hazard corrupts memory or state, so any failure under it is the same one."""
    is_failure = recorded != DRIFT_KIND and seen not in ("identical", DRIFT_KIND, *MACHINE_KINDS)
    return seen == recorded or (is_hazard and is_failure)


def times_needed(failures: int, times: int, trial: Trial, is_failure: bool) -> int | None:
    """The times in which a recorded rate predicts CONVINCING failures; None without a rate."""
    if not failures:
        return None
    needed = -(-CONVINCING * times // failures)
    if trial.batch is None and trial.threads == 1 and is_failure:
        # A leak may have set in only after every one of the clean compiles.
        return max(needed, times - failures + CONVINCING)
    return needed


def doubts(evidence: ReplayEvidence) -> list[ReplayDoubt]:
    """Why the failure cannot be called gone. Nothing that was not changed has been mended."""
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
