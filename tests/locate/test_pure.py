"""The parts of the search that need no tracing."""

import mmap
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ptxstress.locate import plan, selection
from ptxstress.locate.variables import Variable, cluster
from ptxstress.model.module import Module
from ptxstress.tracing import instructions, memory
from ptxstress.tracing.records import Census, Point, Region, Site, Write
from ptxstress.tracing.spans import Spans, union
from ptxstress.tracing.watch import slots
from ptxstress.trials.runner import Subject
from tests.locate import assemble


def write(start, size, site, manner="plain"):
    return Write(range(start, start + size), Site(site), manner)


def test_neighbours_stay_apart_unless_one_instruction_fills_them():
    apart = [write(0, 4, site=1), write(4, 4, site=2, manner="atomic")]
    buffer = [write(start, 1, site=3) for start in range(8, 40)]
    variables = cluster({0: apart, 1: [*buffer, write(16, 8, site=4)], 2: apart[:1]})
    assert [(v.span, tuple(v.stores), set(v.manners)) for v in variables] == [
        (range(4), (0, 2), {"plain"}),
        (range(4, 8), (0,), {"atomic"}),
        (range(8, 40), (1,), {"plain"}),
    ]


def test_many_scattered_stores_of_one_instruction_are_one_table():
    scattered = [write(64 * n, 8, site=1) for n in range(100)]
    assert [v.span for v in cluster({0: scattered})] == [range(64 * 99 + 8)]
    assert len(cluster({0: scattered[:3]})) == 3


def test_the_flags_of_many_counters_are_no_table():
    counters = [write(64 * n, 8, site=n, manner="blind") for n in range(100)]
    flags = [write(64 * n + 8, 1, site=100) for n in range(100)]
    variables = cluster({0: counters + flags})
    assert [v.span for v in variables] == sorted((w.span for w in counters + flags), key=min)


def test_an_arena_is_known_by_its_header_and_not_by_its_place():
    code = """if True:
        from ptxstress.tracing import memory
        memory.start_with_new_arena((), lambda: print(memory.own_arena() in memory.arenas())).join()
    """
    env = {**os.environ, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}  # as in a tracer
    assert subprocess.check_output([sys.executable, "-c", code], env=env) == b"True\n"
    plain = mmap.mmap(-1, 2 * memory.ARENA_BYTES)
    start = memory.address_of(plain)
    assert not [piece for piece in memory.arenas() if start <= piece.start < start + len(plain)]


def test_any_error_of_the_go_between_reaches_the_caller():
    code = """if True:
        import threading
        from ptxstress.tracing import memory

        def stack_size(size):
            if threading.current_thread() is not threading.main_thread():
                raise MemoryError

        threading.stack_size = stack_size
        try:
            memory.fork_with_new_arena((), None)
        except MemoryError:
            print("raised")
    """
    env = {**os.environ, "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}  # as in a tracer
    assert subprocess.check_output([sys.executable, "-c", code], env=env, timeout=30) == b"raised\n"


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(1, 16), st.integers(0, 3))))
def test_each_write_lies_in_exactly_one_variable(stores):
    writes = [write(*store) for store in stores]
    variables = cluster({0: writes})
    for made in writes:
        [home] = [v for v in variables if set(v.span) & set(made.span)]
        assert set(made.span) <= set(home.span) and made.site in home.sites


@given(st.integers(0, 64), st.integers(1, 7))
def test_debug_registers_cover_a_span_exactly(start, size):
    pieces = slots(range(start, start + size))
    assert [byte for piece in pieces for byte in piece] == list(range(start, start + size))
    assert all(piece.start % len(piece) == 0 for piece in pieces)


@pytest.mark.parametrize(
    ("code", "width", "manner", "repeated"),
    [
        ("8307 01", 4, "plain", False),  # add dword [rdi], 1
        ("f0 48 ff07", 8, "blind", False),  # lock inc qword [rdi]
        ("f0 0fc107", 4, "atomic", False),  # lock xadd [rdi], eax
        ("8607", 1, "atomic", False),  # xchg [rdi], al
        ("c5fe7f07", 32, "plain", False),  # vmovdqu [rdi], ymm0
        ("62e17f297f00", None, "plain", False),  # vmovdqu8 [rax] {k1}, ymm16
        ("f3 48 ab", 8, "plain", True),  # rep stosq
        ("f2 0f1107", 8, "plain", False),  # movsd [rdi], xmm0
        ("06", None, "plain", False),
    ],
)
def test_stores_are_decoded(code, width, manner, repeated):
    found = instructions.decode(bytes.fromhex(code))
    assert (found.width, found.manner, found.repeated) == (width, manner, repeated)


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 9))), st.integers(0, 60))
def test_what_is_cut_from_a_span_is_all_that_the_holes_do_not_hold(holes, start):
    spans, whole = (
        Spans(union(range(at, at + size) for at, size in holes)),
        range(start, start + 20),
    )
    left = [byte for part in spans.cut_from(whole) for byte in part]
    assert left == [byte for byte in whole if byte not in spans]
    assert left == [b for b in whole if not any(at <= b < at + size for at, size in holes)]


def test_the_recorders_code_is_that_of_its_source():
    assert bytes.fromhex(assemble.SOURCE.with_suffix(".hex").read_text()) == assemble.assemble()


def census(*sites, values=(), last_store=9):
    """One access by each site in turn; the hit numbers them all, to tell them apart."""
    points = (
        Point(range(4), n + 1, (), Site(site), sites[:n].count(site), n > last_store)
        for n, site in enumerate(sites)
    )
    return Census(tuple(points), first_values=values)


def variable(writers, manner="plain"):
    return Variable(range(4), dict.fromkeys(writers, frozenset({Site(1)})), frozenset({manner}))


def switches(planned):
    return [tuple(one.switch[1:4]) for one in sorted(planned, key=lambda one: one.order)]


def test_each_instruction_is_tried_in_one_module_against_other_values():
    censuses = {0: census(1, 2, values=(7,)), 1: census(1, values=(7,)), 2: census(1, values=(8,))}
    planned = plan.at_each_access(variable((0, 1, 2)), censuses)
    assert switches(planned) == [(1, 0, 2), (2, 0, 2), (1, 0, 0), (2, 0, 0)]


def test_a_module_that_only_reads_meets_a_writer_in_both_roles():
    planned = plan.at_each_access(variable((0,)), {0: census(1), 1: census(2)})
    assert set(switches(planned)) == {(1, 0, 0), (1, 0, 1), (1, 1, 0)}


def test_a_counter_that_only_grows_gets_no_schedule():
    grows = replace(census(1, 1), only_counts=True)
    assert switches(plan.at_each_access(variable((0,), "blind"), {0: grows, 1: Census()})) == []
    assert switches(plan.at_each_access(variable((0,), "blind"), {0: grows, 1: census(2)}))


def test_a_count_of_references_gets_one_schedule_until_something_loads_it():
    assert len(switches(plan.at_each_access(variable((0,), "blind"), {0: census(1, 1, 1)}))) == 1
    assert len(switches(plan.at_each_access(variable((0,), "blind"), {0: census(1, 1, 1, 2)}))) == 4


def test_set_up_is_tried_up_to_its_last_store():
    planned = plan.at_first_use(variable((3,)), {3: census(2, 1, 4, last_store=1)}, (), False)
    assert switches(planned) == [(1, 3, 3), (2, 3, 3)]


def test_variables_in_one_locked_region_share_its_schedule():
    def key(site, lock):
        regions = ((Region(lock, 99), census(site).points[0]),)
        [one] = plan.between_regions(variable((0,)), {0: Census(regions=regions)}, lock, False)
        return one.key

    assert key(1, lock=64) == key(2, lock=64) != key(1, lock=128)


def subject(size, passes=None):
    return Subject(Module("m", bytes(size), passes=passes), bytes(size), 0.0, "", frozenset())


def test_the_smallest_module_that_stores_in_each_way_stands_for_the_others():
    subjects = [subject(size) for size in (900_000, 50, 40, 30, 20, 10)]
    stores = {0: {"a", "b", "c"}, 1: {"a", "b"}, 2: {"b"}, 3: {"a"}, 4: {"a"}, 5: {"a"}}
    assert selection.representatives(subjects, stores) == [5, 4, 2, 0]


def test_each_pipeline_has_a_first_compile():
    subjects = [subject(20), subject(10), subject(30, "default<O2>"), subject(5, "default<O2>")]
    assert selection.starters(subjects) == [1, 3]
