"""Which modules stand for the others when schedules are searched."""

from collections.abc import Hashable, Mapping, Sequence
from collections.abc import Set as AbstractSet

from ptxstress.trials.runner import Subject

_SMALL_PTX_BYTES = 48 << 10
"""Up to here a compile costs about as much as the process in which a schedule runs."""


def is_small(subject: Subject) -> bool:
    return len(subject.baseline) <= _SMALL_PTX_BYTES


def by_size(subjects: Sequence[Subject]) -> list[int]:
    """The quickest first, by a measure that is the same in every run."""
    sizes = [(bool(s.module.passes), len(s.baseline), len(s.module.data)) for s in subjects]
    return sorted(range(len(subjects)), key=lambda n: (not is_small(subjects[n]), sizes[n]))


def starters(subjects: Sequence[Subject]) -> list[int]:
    """The smallest module of each pipeline, which stands for a process's first compile."""
    first: dict[str | None, int] = {}
    for module in by_size(subjects):
        first.setdefault(subjects[module].module.passes, module)
    return list(first.values())


def representatives(
    subjects: Sequence[Subject], stores: Mapping[int, AbstractSet[Hashable]]
) -> list[int]:
    """Each module that stores in a way that no smaller one does, the smallest first.

    Two different inputs are always among them, since most races need two different values.
    """
    chosen: list[int] = []
    known: set[Hashable] = set()
    for module in (module for module in by_size(subjects) if module in stores):
        inputs = {subjects[other].module.data for other in chosen}
        is_second = len(inputs) < 2 and subjects[module].module.data not in inputs
        if is_second or not stores[module] <= known:
            chosen.append(module)
            known |= stores[module]
    return chosen
