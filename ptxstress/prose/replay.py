"""Why a replay in which the failure did not come back is inconclusive, one sentence per doubt."""

from collections.abc import Collection

from ptxstress.judgement.recurrence import ReplayDoubt, ReplayEvidence
from ptxstress.model.shared_state import Audit
from ptxstress.model.words import join
from ptxstress.prose.faults import words

_SENTENCES: dict[ReplayDoubt, str] = {
    "same-build": "This is the very build that failed, so nothing has been fixed: the failure is "
    "rare, or depends on this machine. Raise --times.",
    "unknown-build": "This may be the very build that failed: not all that it loads was recorded. "
    "Use ptxstress run to test it afresh.",
    "other-failure": "This build fails in another way: {kinds}.",
    "cached": "Repeated compiles are answered by a cache, which hides any race behind it.",
    "ignores-input": "The function gives the same PTX for different inputs, so nothing was tested.",
    "incomparable": "The module's output varies by itself on this build, so it cannot be compared.",
    "search-gap": "The schedule search was incomplete: {audit.reason}.",
    "no-rate": "The bundle records no rate, so no amount of stress shows that it is gone.",
    "too-few": "With {evidence.chances:,} chances for it to come, the trials are too few: at the "
    "recorded rate of {rate[0]:,} in {rate[1]:,} it takes {evidence.needed:,}; "
    "raise --times.",
}


def sentence(
    doubt: ReplayDoubt,
    evidence: ReplayEvidence,
    rate: tuple[int, int],
    audit: Audit,
    kinds: Collection[str],
) -> str:
    others = join(list(map(words, kinds)))
    return _SENTENCES[doubt].format(evidence=evidence, rate=rate, audit=audit, kinds=others)
