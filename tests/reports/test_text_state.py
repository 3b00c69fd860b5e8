from dataclasses import replace

import click

from ptxstress.model.backtraces import Frame, as_text
from ptxstress.model.shared_state import Access, Audit, Interleaving
from ptxstress.prose.state import describe
from ptxstress.reports.text_finding import finding_lines
from ptxstress.reports.text_state import state_lines
from tests.support import results as built
from tests.support.states import BACKTRACES, EVERYTHING, GUARDED, LONG, MACHINE


def text(lines):
    return " ".join(click.unstyle(" ".join(lines)).split())


def test_an_object_is_named_by_its_global_its_writers_and_its_time():
    assert describe(replace(MACHINE, writers=("emit",))) == (
        "an object reached from `cached_machine`, written by emit in every compile"
    )
    lazy = replace(MACHINE, writers=("set_up",), reached_from=None, when="first-use")
    assert describe(lazy) == "an object on the heap, written by set_up at first use"
    assert describe(GUARDED[0]) == "passes, written by add in every compile, under registry_mutex"


def test_harmless_state_is_one_counted_line_unless_verbose():
    result = built.clean(shared_state=EVERYTHING[1:])
    assert state_lines(result, verbose=False) == [
        "Harmless shared state: 2 guarded by a lock and 71 locks; -v lists them."
    ]
    listed = text(state_lines(result, verbose=True))
    assert all(state.symbol in listed for state in EVERYTHING[1:])


def test_open_state_is_listed_in_full_only_where_a_write_has_no_lock():
    bare, locked = replace(MACHINE, class_="open"), replace(GUARDED[0], class_="open")
    shown = text(state_lines(built.clean(shared_state=(locked, bare)), verbose=False))
    assert shown.startswith(f"open: {describe(bare)}")
    assert shown.endswith("Locks and locked state not fully tried: passes; -v lists them.")
    assert describe(locked) in text(state_lines(built.clean(shared_state=(locked,)), verbose=True))


def test_racy_state_is_whole_in_a_narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    shown = text(state_lines(built.racy(shared_state=EVERYTHING), verbose=False))
    assert shown.startswith(f"racy: {describe(MACHINE)} read by lookUp at /src/jit.cpp:12 Harmless")
    assert LONG in shown


def test_only_a_complete_trace_may_say_that_nothing_is_shared():
    assert state_lines(built.clean(), verbose=False)
    assert not state_lines(built.clean(audit=Audit("partial")), verbose=False)


def test_a_forced_schedule_keeps_its_functions_whole():
    name = "x" * 150
    order = Interleaving("counter", (Access("A", "reads", name), Access("B", "writes", name)))
    assert text(finding_lines(built.finding(interleaving=order))).count(name) == 2


def test_a_finding_shows_the_top_of_the_first_backtrace_and_a_file_shows_all():
    shown = text(finding_lines(built.finding(backtraces=BACKTRACES)))
    assert (
        f"stack: free in libc.so.6 walk at /src/jit.cpp:40 (×30) {LONG} in libLLVM.so "
        "… and 1 other thread"
    ) in shown
    assert as_text(BACKTRACES).startswith("thread 1\n  raise in libc.so.6\n")
    assert as_text(BACKTRACES).endswith("\nthread 2\n  parse in libshade.so\n")


def test_names_from_a_library_cannot_steer_the_terminal():
    bad = built.HOSTILE
    state = replace(MACHINE, reached_from=bad, writers=(bad,), locations=(bad,), guard=bad)
    lines = state_lines(built.racy(shared_state=(state,)), verbose=True)
    lines += finding_lines(built.finding(backtraces=((Frame(bad, bad, bad),),)))
    assert all(click.unstyle(line).isprintable() for line in lines)


def test_a_crash_deep_in_llvm_shows_the_callers_own_line():
    deep = [Frame(f"llvm::pass{n}", "libLLVM.so") for n in range(20)]
    header = Frame("std::invoke", "libshade.so", "/usr/include/c++/12/bits/invoke.h:61")
    stack = (*deep, header, Frame("emit", "libshade.so", "/src/jit.cpp:7"))
    shown = text(finding_lines(built.finding(backtraces=(stack,))))
    assert "… called from emit at /src/jit.cpp:7 … and 15 more frames" in shown
