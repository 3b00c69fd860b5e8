"""Decides from a comparison which major versions of LLVM need no compile lock."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ptxstress.model.results import Comparison, Result


@dataclass(frozen=True)
class Policy:
    """Every version that is not ``cleared`` needs the lock."""

    cleared: tuple[int, ...]
    lock_will_not_help: tuple[int, ...]
    """The versions that failed in a way that a lock does not prevent."""
    majors: tuple[int | None, ...]
    """For each row, the version that it counts for; None where that is unknown."""
    narrowly_locked: tuple[int, ...]
    """The versions whose lock need only cover optimising and emitting, as a whole search showed.
    Stress, or a search that ended early, may have missed a race that needs the wider lock."""


def decide(comparison: Comparison) -> Policy:
    """Make the policy, in which each major version is judged by its worst row.

    An interrupted comparison clears nothing, since the worst row may be one that never ran.
    """
    results = comparison.results
    majors = tuple(_major(result, results) for result in results)
    versions: defaultdict[int, list[Result]] = defaultdict(list)
    for major, result in zip(majors, results, strict=True):
        if major is not None:
            versions[major].append(result)
    cleared = [major for major, rows in versions.items() if all(map(_is_clean, rows))]
    hopeless = [major for major, rows in versions.items() if any(map(fails_despite_lock, rows))]
    narrow = [
        major
        for major, rows in versions.items()
        if major not in cleared and all(_is_clean(row) or _is_cured_narrowly(row) for row in rows)
    ]
    return Policy(
        () if comparison.interrupted else tuple(sorted(cleared)),
        tuple(sorted(hopeless)),
        majors,
        () if comparison.interrupted else tuple(sorted(narrow)),
    )


def fails_despite_lock(result: Result) -> bool:
    return result.verdict == "state-leak" or result.lock_helps is False


def lacks_coverage(result: Result) -> list[str]:
    """The names in ``--fail-on`` by which the user has asked for more testing than was done."""
    return [name for name in result.failed_on if name in ("excluded", "untraced", "not-checked")]


def _is_cured_narrowly(result: Result) -> bool:
    return result.lock_scope == "emit" and result.is_cure_searched


def _is_clean(result: Result) -> bool:
    doubtful = result.error or result.interrupted or fails_despite_lock(result)
    doubtful = doubtful or bool(lacks_coverage(result))
    return result.verdict == "no-race-found" and result.covers_optimiser and not doubtful


def _major(result: Result, results: Sequence[Result]) -> int | None:
    """The major version of LLVM that a row counts for.

    A clean row needs a version that the library itself reported. For any other row, the version of
    another row with the same spec is enough, and so is a spec such as ``14``.
    """
    spec, version = result.toolchain.spec, result.toolchain.llvm_version
    if version is None and not _is_clean(result):
        siblings = (other.toolchain for other in results if other.toolchain.spec == spec)
        version = next(filter(None, (each.llvm_version for each in siblings)), _asked_for(spec))
    digits = re.match("[0-9]+", version or "")
    return int(digits[0]) if digits else None


def _asked_for(spec: str) -> str | None:
    return spec if re.fullmatch(r"[0-9]+(\.[0-9]+)*", spec) else None
