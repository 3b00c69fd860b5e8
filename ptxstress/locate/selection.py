"""Which modules to trace."""

from collections import Counter
from collections.abc import Sequence

from ptxstress.trials.runner import Subject

_SMALL_PTX_BYTES = 48 << 10
_FEW = 8


def size(subject: Subject) -> int:
    """A measure of compile time that is the same in every run."""
    return len(subject.baseline)


def is_small(subject: Subject) -> bool:
    return size(subject) <= _SMALL_PTX_BYTES


def choose(subjects: Sequence[Subject]) -> list[int]:
    """The smallest modules that together cover every IR feature, the smallest first.

    One is always the user's. While they are few, other small modules join them, since a race
    may turn on something that no feature describes.
    """
    by_size = sorted(range(len(subjects)), key=lambda n: size(subjects[n]))
    chosen = set(by_size)
    holders = Counter(feature for subject in subjects for feature in subject.features)
    for module in reversed(by_size):
        if len(chosen) > 1 and all(holders[name] > 1 for name in subjects[module].features):
            chosen.remove(module)
            holders.subtract(subjects[module].features)
    users = [n for n in by_size if not subjects[n].module.probe]
    if chosen.isdisjoint(users):
        chosen.update(users[:1])
    spare = [n for n in dict.fromkeys(users + by_size) if n not in chosen and is_small(subjects[n])]
    chosen.update(spare[: max(0, _FEW - len(chosen))])
    return [module for module in by_size if module in chosen]
