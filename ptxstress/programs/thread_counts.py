"""Finds what a program writes at a given thread count when there is no race.

Its PTX may contain that count, or a size derived from it, and so differ from the baseline.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache
from operator import methodcaller
from typing import NamedTuple

from ptxstress.model.launch import Launch
from ptxstress.ptx.baseline import are_alike
from ptxstress.sensors.errors import Untraceable
from ptxstress.sensors.native.session import Session
from ptxstress.trials.runner import Runner

_NUMBER = re.compile(rb"([0-9]+)")
_COUNT = re.compile(rb"[1-9][0-9]{0,5}")
_CONFIRMATIONS = 3


class OnThreads(NamedTuple):
    ptx: bytes
    follows_the_count: bool
    """False if another count above one gives the same PTX. The threads themselves then change it,
    as when a thread-local option was only set on the first thread, and it may well be wrong."""


def without_a_race(
    runner: Runner, launch: Launch, run: Callable[[int], Mapping[str, bytes]]
) -> dict[int, OnThreads]:
    """Each module's output in a traced run, in which no thread is ever preempted.

    If tracing gives none, ordinary runs are made with ``run``. Their output is accepted if it only
    has the thread count where the baseline has 1. A race could turn a 1 into a 2 as well, so this
    must hold in every one of several runs, at two different counts.
    """
    try:
        with Session(runner, (), lanes=1) as session:
            [files] = session.perform([methodcaller("probe")])
    except Untraceable:
        files = {}
    counts = (launch.threads, 2 if launch.threads > 2 else 3) * _CONFIRMATIONS
    nth_run = cache(lambda number: run(counts[number]))
    found = {}
    for module, subject in enumerate(runner.subjects):
        name = subject.module.path
        if output := files.get(launch.path_of(name)):
            # The program may use fewer threads than it was asked to.
            follows = 2 <= _count_in(output, subject.baseline) <= launch.threads
            follows = follows or _is_other_ptx(nth_run(1).get(name), output, runner.ignore_names)
            found[module] = OnThreads(output, follows)
        elif all(
            _count_in(nth_run(number).get(name, b""), subject.baseline) == threads
            for number, threads in enumerate(counts)
        ):
            found[module] = OnThreads(nth_run(0)[name], True)
    return found


def _is_other_ptx(ptx: bytes | None, output: bytes, ignore_names: tuple[str, ...]) -> bool:
    texts = [each.decode(errors="replace") for each in (output, ptx or output)]
    return not are_alike(texts, ignore_names)


def _count_in(output: bytes, baseline: bytes) -> int:
    """The number that ``output`` has in place of 1, or 0 unless that is its only difference."""
    old, new = _NUMBER.split(baseline), _NUMBER.split(output)
    changes = {pair for pair in zip(old, new, strict=False) if pair[0] != pair[1]}
    if len(old) != len(new) or len(changes) != 1:
        return 0
    [(before, after)] = changes
    return int(after) if before == b"1" and _COUNT.fullmatch(after) else 0
