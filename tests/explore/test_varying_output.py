"""Compilers whose output is never the same twice, in a name or in a value."""

import pytest

import ptxstress
from tests.support.searches import assert_cleared, racy

WITH_THE_PROCESS = """
import contextlib, os
current, lock = 0, threading.Lock()
def compile(job):
    global current
    with lock if IS_FIXED else contextlib.nullcontext():
        current = int(job)
        work()
        seen = current
    return _ptx(int(job), seen + 10 * os.getpid())
"""
WITH_A_COUNTER = """
import collections, contextlib
width, uses, lock, counting = 0, collections.Counter(), threading.Lock(), threading.Lock()
def compile(job):
    global width
    number = int(job)
    with counting:
        uses[job] += 1
        kernel = f"{'abcde'[number]}k_{uses[job]}"
    with lock if IS_FIXED else contextlib.nullcontext():
        width = 32 * number
        work()
        callee = f"break_{width}"
    return (
        f".version 7.0\\n.target sm_70\\n.address_size 64\\n.extern .func {callee}();\\n"
        f".visible .entry {kernel}()\\n{{\\ncall.uni {callee}, ();\\nret;\\n}}\\n"
    )
"""


def test_a_race_is_proved_though_each_process_gives_other_ptx(locate_source, tmp_path):
    result = locate_source(WITH_THE_PROCESS)
    assert [*racy(result)] == ["toy.current"]
    [bundle] = (each.bundle for each in result.findings if each.interleaving)
    assert ptxstress.replay(bundle, times=2).reproduced == 2


def test_such_ptx_alone_is_no_race(locate_source):
    result = locate_source(WITH_THE_PROCESS, is_fixed=True)
    assert (racy(result), result.verdict, result.audit.status) == ({}, "inconclusive", "partial")


def test_a_counter_in_the_kernels_name_hides_no_wrong_callee(locate_source, no_cross_check):
    assert [*racy(locate_source(WITH_A_COUNTER))] == ["toy.width"]


@pytest.mark.slow
def test_a_counter_for_each_name_is_no_fault(locate_source, no_cross_check):
    assert_cleared(locate_source(WITH_A_COUNTER, is_fixed=True))
