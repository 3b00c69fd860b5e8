"""Compile functions that take long, or whose time would mislead."""

import functools
import itertools
import signal
import sys
import threading
import time

from tests.support import compilers
from tests.support.compilers import _company, _name, _ptx

_turns = itertools.count()
_met, _lock = set(), threading.Lock()


def takes_a_while(ir):
    time.sleep(0.02)
    return compilers.healthy(ir)


def takes_a_while_and_races(ir):
    time.sleep(0.02)
    return compilers.racy(ir)


def very_slow_and_racy(ir):
    time.sleep(0.3)
    return compilers.racy(ir)


def takes_an_hour(ir):
    time.sleep(3600)


def crashes_while_the_others_wait(ir):
    with _company() as crowded:
        if crowded and next(_turns):
            time.sleep(3600)
        if crowded:
            signal.raise_signal(signal.SIGSEGV)
        return _ptx(_name(ir))


def _build():
    print("error: identifier is undefined", file=sys.stderr)
    raise RuntimeError("build failed with error code 6")


def raises_or_differs(ir):
    with _company() as crowded:
        if crowded and next(_turns) % 2:
            _build()
        return _ptx(_name(ir), int(crowded))


def sets_up_in_each_modules_first_compile(ir):
    """By the clock, a repeat looks like a hit of a cache. It only touches new pages."""
    with _lock:
        is_first = ir not in _met
        _met.add(ir)
    if is_first:
        bytes(60_000_000).count(b"x")
    return _ptx(_name(ir))


@functools.cache
def answers_from_memory(ir):
    return _ptx(_name(ir), len([str(number) for number in range(20_000)]))
