"""The judgement on evidence that is made to order."""

from dataclasses import replace

import pytest

from ptxstress.judgement.verdict import judge
from ptxstress.model.evidence import (
    Condition,
    Evidence,
    Failures,
    History,
    ModuleEvidence,
    Sample,
    StateEvidence,
    Suspect,
    Totals,
    TraceEvidence,
)
from ptxstress.model.faults import Fault, Runs
from ptxstress.model.toolchain import Abilities

THREADS, SERIAL = Condition("threads", 16), Condition("serial", 1)
REPEAT, ONE_THREAD = Condition("repeat"), Condition("one-thread")
EMIT, COMPILE, FIRST_USE = map(Condition, ("emit", "compile", "first-use"))
ALONE = Condition("alone")
COMPLETE = TraceEvidence(status="complete")


def forced(*cures, control=()):
    """One failing schedule for each cure."""
    fault = Fault("different", 0)
    repeats, controls = Runs.of([[fault]] * 6), Runs.of([control] * 20)
    return TraceEvidence(
        suspects=tuple(Suspect(fault, repeats, controls, {cure: True}) for cure in cures)
    )


def start(*names, **facts):
    modules = tuple(ModuleEvidence(path=n, probe=n == "probe", seconds=0.01) for n in names or "ab")
    base = {"abilities": Abilities(has_stages=True), "threads": 16}
    return Evidence(modules=modules, **(base | facts))


def ran(evidence, condition, runs, each=20, fails=(), peak=16, busy=2.0):
    """`each` is a module's compiles in a run; `fails` holds (module, kind, failing runs)."""
    each = each if isinstance(each, tuple) else (each,) * len(evidence.modules)
    modules = []
    for number, module in enumerate(evidence.modules):
        failures = tuple(
            Failures(Fault(kind, None if kind == "crashed" else at), frozenset(range(n)), 3)
            for at, kind, n in fails
            if at == number
        )
        compiles = int(runs * each[number])
        sample = Sample(compiles, compiles if peak > 1 else 0, runs, failures)
        modules.append(replace(module, samples={**module.samples, condition: sample}))
    totals = {**evidence.totals, condition: Totals(runs, peak, 4.0, 4.0 * busy)}
    return replace(evidence, modules=tuple(modules), totals=totals)


def with_each(evidence, **facts):
    return replace(evidence, modules=tuple(replace(m, **facts) for m in evidence.modules))


def reasons(evidence):
    return [doubt.reason for doubt in judge(evidence).doubts]


def needs(evidence):
    return [need.condition.setup for need in judge(evidence).needs]


def causes(evidence):
    return [diagnosis.cause for diagnosis in judge(evidence).diagnoses]


CLEAN = ran(start(), THREADS, 20)
SUSPECT = ran(start(), THREADS, 20, fails=[(0, "different", 9)])
REPEATED = ran(SUSPECT, REPEAT, 5, fails=[(0, "different", 5)])
NEEDS_THREADS = ran(REPEATED, ONE_THREAD, 8, peak=1)
WARM_UP_FAILS = ran(NEEDS_THREADS, FIRST_USE, 1, fails=[(0, "different", 1)])


def test_enough_clean_stress_clears_and_needs_nothing():
    found = judge(CLEAN)
    assert (found.verdict, found.basis, found.needs) == ("no-race-found", "stress-only", ())
    assert (found.safe_threads, found.bound.overlapped, found.lock_scope) == (16, 400, None)


def test_a_search_that_never_ran_has_no_basis():
    found = judge(start(is_stressed=False, is_interrupted=True))
    assert (found.verdict, found.basis) == ("inconclusive", None)


def test_a_mode_errs_if_it_or_a_control_like_it_has_failed():
    assert (judge(CLEAN).unsafe, judge(NEEDS_THREADS).unsafe) == (set(), {"threads"})
    also_alone = ran(REPEATED, ONE_THREAD, 8, peak=1, fails=[(0, "crashed", 1)])
    assert judge(also_alone).erring == {"threads", "serial"}
    assert judge(replace(CLEAN, writes_files=True)).unsafe == {"processes"}


def test_the_weakest_module_decides_and_sets_the_bound():
    starved = ran(start(), THREADS, 20, each=(80, 0.2))
    [doubt], [need] = judge(starved).doubts, judge(starved).needs
    assert (doubt.reason, doubt.paths, doubt.have) == ("few-overlapped-each", ("b",), 4)
    assert need.overlapped == {1: 56}
    bound = judge(ran(start(), THREADS, 20, each=(80, 3))).bound
    assert (bound.path, bound.overlapped, round(bound.rate, 3)) == ("b", 60, 0.049)


def test_probes_add_no_evidence_unless_they_are_all_there_is():
    assert reasons(ran(start("mine", "probe"), THREADS, 20, each=(5, 500))) == ["few-overlapped"]
    assert reasons(ran(start("probe"), THREADS, 20)) == []


@pytest.mark.parametrize(
    ("unwatched", "expected"),
    [(False, ([], "traced")), (True, (["few-overlapped"], "partly-traced"))],
)
def test_a_complete_trace_stands_in_for_stress_unless_a_part_is_unwatched(unwatched, expected):
    evidence = start(trace=replace(COMPLETE, has_unwatched_parts=unwatched))
    evidence = with_each(ran(evidence, THREADS, 2, each=2), is_traced=True)
    assert (reasons(evidence), judge(evidence).basis) == expected


def test_a_search_that_ran_no_schedule_is_not_the_basis_traced():
    assert judge(replace(CLEAN, trace=TraceEvidence(status="partial"))).basis == "partly-traced"
    assert judge(replace(CLEAN, trace=COMPLETE)).basis == "partly-traced"


def test_one_long_process_says_too_little_of_first_use():
    assert reasons(ran(start(), THREADS, 19)) == ["few-processes"]
    assert needs(ran(start(), THREADS, 19)) == ["threads"]


def test_a_cached_probe_does_not_excuse_too_few_processes():
    evidence = ran(start("mine", "probe"), THREADS, 3, each=200)
    mine, probe = evidence.modules
    assert reasons(replace(evidence, modules=(mine, replace(probe, is_cached=True)))) == [
        "few-processes"
    ]


def test_a_cached_module_is_not_also_said_to_vary():
    evidence = with_each(start(is_stressed=False, trace=COMPLETE), is_cached=True, is_traced=True)
    assert reasons(evidence) == ["cached"]


def test_safe_threads_are_never_above_the_peak():
    evidence = ran(start(), THREADS, 20, peak=2)
    assert (judge(evidence).safe_threads, needs(evidence)) == (2, ["threads"])


@pytest.mark.parametrize(
    ("evidence", "expected"),
    [
        (replace(CLEAN, is_interrupted=True), ["interrupted"]),
        (replace(CLEAN, ignores_input=True, has_probes=True), ["ignores-input"]),
        (replace(CLEAN, has_probes=True), ["no-indirect-call"]),
        (with_each(CLEAN, is_cached=True), ["cached"]),
        (start(threads=1), ["no-threads"]),
        (start(baseline_seconds=9.0), ["no-time"]),
        (ran(start(), THREADS, 20, peak=1), ["no-overlap"]),
        (ran(start(), THREADS, 20, fails=[(0, "killed", 1)]), ["machine"]),
        (replace(CLEAN, trace=TraceEvidence(failures={Fault("killed", None)})), ["machine"]),
        (replace(CLEAN, trace=TraceEvidence(failures={Fault("hung", None)})), ["failed-traced"]),
        (start(is_stressed=False, trace=TraceEvidence(status="partial")), ["search-gap"]),
    ],
)
def test_an_inconclusive_verdict_has_its_true_reason(evidence, expected):
    assert (judge(evidence).verdict, reasons(evidence)) == ("inconclusive", expected)


def test_the_time_advised_follows_the_measured_pace():
    """0.3 compiles a second: 300 overlapped ones take 1,000 s."""
    slow = ran(with_each(start("a"), seconds=3.0), THREADS, 1, each=12)
    slow = replace(slow, totals={THREADS: Totals(20, 16, 40.0, 80.0)})
    [doubt] = judge(slow).doubts
    assert 1000 < doubt.seconds < 1700


def test_a_suspect_is_repeated_then_controlled_then_cured():
    assert (judge(SUSPECT).verdict, needs(SUSPECT)) == ("inconclusive", ["repeat"])
    assert [(n.condition, n.runs) for n in judge(REPEATED).needs] == [(ONE_THREAD, 8)]
    assert (judge(NEEDS_THREADS).verdict, needs(NEEDS_THREADS)[0]) == ("inconclusive", "emit")
    found = judge(ran(WARM_UP_FAILS, EMIT, 8))
    assert (found.verdict, found.lock_scope, found.needs) == ("lock-needed", "emit", ())


def test_the_cure_is_the_least_that_was_tried_and_passed():
    parsing = ran(WARM_UP_FAILS, EMIT, 2, fails=[(1, "different", 1)])
    assert (judge(parsing).lock_scope, needs(parsing)) == (None, ["compile"])
    assert judge(ran(parsing, COMPILE, 8)).lock_scope == "compile"
    assert causes(ran(parsing, COMPILE, 2, fails=[(0, "different", 1)])) == ["despite-lock"]
    assert judge(ran(ran(NEEDS_THREADS, EMIT, 8), FIRST_USE, 8)).lock_scope == "first-use"


def test_two_cures_need_the_lock_that_covers_both():
    assert judge(start(trace=forced("first-use", "emit"))).lock_scope == "compile"
    assert judge(start(trace=forced("emit", None))).lock_scope is None


@pytest.mark.parametrize("kind", ["rejected", "crashed"])
def test_a_failure_that_does_not_come_back_is_no_race_however_long_the_controls(kind):
    stray = ran(ran(start(), THREADS, 20, fails=[(0, kind, 1)]), SERIAL, 10**5, peak=1)
    stray = replace(ran(stray, REPEAT, 100), spent={REPEAT})
    assert (judge(stray).verdict, causes(stray), needs(stray)) == (
        "inconclusive",
        ["not-repeated"],
        [],
    )


def test_several_kinds_of_one_race_are_one_diagnosis():
    evidence = ran(WARM_UP_FAILS, THREADS, 20, fails=[(0, "different", 9), (1, "crashed", 1)])
    [diagnosis] = judge(ran(evidence, EMIT, 8)).diagnoses
    assert (diagnosis.cause, len(diagnosis.faults)) == ("race", 2)


def test_a_failure_on_one_thread_is_tried_alone_and_then_in_sequence():
    calm = ran(SUSPECT, SERIAL, 1, fails=[(0, "different", 1)], peak=1)
    assert needs(calm)[0] == "alone"
    assert "repeat" not in needs(calm)
    calm = ran(calm, ALONE, 10, peak=1)
    calm = ran(calm, Condition("sequence", kind="different"), 5, fails=[(0, "different", 5)])
    assert needs(calm) == ["sequence-alone"]
    leak = ran(calm, Condition("sequence-alone", kind="different"), 8)
    assert (judge(leak).verdict, judge(leak).diagnoses[0].blames_baseline) == ("state-leak", False)
    after_any = replace(leak, histories={"different": History((1,), 0, any_will_do=True)})
    assert judge(after_any).diagnoses[0].blames_baseline


def test_outputs_that_vary_count_only_where_they_were_compared_within_a_process():
    everywhere = [(0, "different", 1)]
    varies = ran(ran(SUSPECT, SERIAL, 1, fails=everywhere), ALONE, 1, fails=everywhere)
    assert judge(varies).threaded["a"].overlapped == 0
    assert (judge(varies).verdict, needs(varies)) == ("inconclusive", ["serial", "threads"])
    serial, threads = (c._replace(in_process=True) for c in (SERIAL, THREADS))
    assert reasons(ran(varies, serial, 2, fails=everywhere)) == ["incomparable"]
    steady = ran(ran(varies, serial, 2), threads, 20)
    assert (judge(steady).verdict, causes(steady)) == ("no-race-found", ["nondeterministic"])
    assert needs(ran(steady, threads, 20, fails=everywhere)) == ["repeat"]


def test_beside_a_module_that_varies_another_that_differs_is_tried_alone_for_longer():
    one, both = [(0, "different", 1)], [(0, "different", 1), (1, "different", 1)]
    calm = ran(start(), SERIAL, 1, fails=both, peak=1)
    assert "alone" not in needs(ran(calm, ALONE, 10, each=1))
    need = judge(ran(calm, ALONE, 10, each=1, fails=one)).needs[0]
    assert (need.condition, need.modules, need.runs) == (ALONE, {1}, 110)
    assert "alone" not in needs(ran(calm, ALONE, 120, each=1, fails=one))
    assert causes(ran(calm, ALONE, 30, each=1, fails=both)) == ["nondeterministic"]


def test_a_probe_that_varies_costs_the_users_modules_nothing():
    varies = ran(ran(start("mine", "probe"), THREADS, 20), ALONE, 1, fails=[(1, "different", 1)])
    assert judge(varies).verdict == "no-race-found"


@pytest.mark.parametrize(
    ("busy", "holds_gil", "expected"), [(1.0, False, True), (1.9, False, False), (1.9, True, True)]
)
def test_a_verdict_is_for_python_callers_unless_the_gil_was_seen_to_be_free(
    busy, holds_gil, expected
):
    evidence = start(abilities=Abilities(is_python=True), trace=TraceEvidence(holds_gil=holds_gil))
    assert judge(ran(evidence, THREADS, 20, busy=busy)).python_callers_only == expected
    assert not judge(ran(start(), THREADS, 20, busy=busy)).python_callers_only


def test_the_optimiser_counts_only_where_it_ran():
    assert judge(CLEAN).optimiser is None
    twin = ModuleEvidence(path="a", passes="default<O2>")
    found = judge(ran(replace(start(), modules=(*start().modules, twin)), THREADS, 20))
    assert (found.optimiser, found.unoptimised) == ("default<O2>", ("b",))


def test_a_forced_failure_is_a_race_only_if_the_same_compiles_pass_in_sequence():
    assert judge(start(trace=forced("emit"))).verdict == "lock-needed"
    in_control = forced("emit", control=[Fault("different", 0)])
    assert judge(start(trace=in_control)).verdict == "inconclusive"


@pytest.mark.parametrize(("with_no_lock", "verdict"), [(1, "inconclusive"), (0, "no-race-found")])
def test_stress_clears_untried_state_only_if_it_has_a_lock(with_no_lock, verdict):
    state = StateEvidence(symbol="table", untried=1, untried_with_no_lock=with_no_lock)
    conclusion = judge(replace(CLEAN, trace=TraceEvidence(status="partial", states=(state,))))
    assert (conclusion.verdict, conclusion.basis) == (verdict, "partly-traced")
    assert [(d.reason, d.paths) for d in conclusion.doubts] == [
        ("open-state", ("table",))
    ] * with_no_lock


def test_a_search_with_an_unwatched_part_does_not_stand_in_for_stress():
    modules = tuple(replace(module, is_traced=True) for module in start().modules)
    whole = replace(start(trace=COMPLETE, is_stressed=False), modules=modules)
    assert (judge(whole).verdict, judge(whole).basis) == ("no-race-found", "traced")
    part = judge(replace(whole, trace=replace(COMPLETE, has_unwatched_parts=True)))
    assert (part.verdict, part.basis) == ("inconclusive", "partly-traced")


def with_cures(*cures, **trace):
    [suspect] = forced("emit").suspects
    suspects = tuple(replace(suspect, cures=each) for each in cures)
    return judge(replace(CLEAN, trace=TraceEvidence(suspects=suspects, **trace)))


@pytest.mark.parametrize(
    ("status", "is_cured", "scope"),
    [("complete", True, "emit"), ("complete", False, "compile"), ("partial", True, "compile")],
)
def test_the_narrow_lock_covers_a_race_in_first_use_only_if_that_was_shown(status, is_cured, scope):
    cures = {"emit": True}, {"first-use": True, "emit": is_cured}
    assert with_cures(*cures, status=status).lock_scope == scope


def test_the_mode_locked_is_unsafe_if_a_schedule_failed_under_its_lock():
    assert "locked" in with_cures({"emit": False, "compile": True}).unsafe
    assert "locked" not in with_cures({"first-use": False, "emit": True}).unsafe


def test_the_mode_locked_is_unsafe_if_there_was_no_time_to_try_a_cure():
    found = with_cures({})
    assert (found.verdict, "locked" in found.unsafe) == ("lock-needed", True)


def test_a_lock_helps_only_if_it_cured_every_race():
    cured, uncured = {"emit": True}, {"emit": False, "compile": False}
    assert with_cures(cured).lock_helps is True
    assert with_cures(cured, {}).lock_helps is None
    assert with_cures(cured, uncured).lock_helps is False


def test_a_level_of_one_thread_says_nothing_of_first_use_or_of_busy_cores():
    evidence = ran(ran(start(), THREADS, 19), Condition("threads", 1), 1, peak=1, busy=1.0)
    assert (reasons(evidence), judge(evidence).busy_cores) == (["few-processes"], 2.0)


def test_a_warm_up_that_fills_a_cache_is_not_taken_for_a_cure():
    passes_both = ran(ran(NEEDS_THREADS, EMIT, 8), FIRST_USE, 8)
    assert judge(with_each(passes_both, is_cached=True)).lock_scope == "emit"
    on_disk = replace(passes_both, has_a_disk_cache=True)
    assert judge(on_disk).lock_scope == "emit"
    assert judge(replace(on_disk, trace=forced("first-use"))).lock_scope == "first-use"


@pytest.mark.parametrize(
    ("cure", "setup", "has_stages", "helps"),
    [
        ("emit", "emit", True, None),
        ("emit", "locked", True, None),
        ("first-use", "first-use", True, None),
        ("compile", "locked", False, False),
    ],
)
def test_a_cure_under_which_stress_has_failed_is_not_promised(cure, setup, has_stages, helps):
    proved = start(trace=forced(cure), abilities=Abilities(has_stages=has_stages))
    passed, failed = (
        judge(ran(proved, Condition(setup), 4, fails=fails)) for fails in ([], [(0, "rejected", 1)])
    )
    assert (passed.lock_scope, passed.lock_helps) == (cure, True)
    assert (failed.lock_scope, failed.lock_helps) == ("compile", helps)


@pytest.mark.parametrize(("age", "scope"), [(3, "first-use"), (500, "emit")])
def test_a_failure_that_only_comes_late_is_not_put_down_to_first_use(age, scope):
    evidence = ran(ran(NEEDS_THREADS, EMIT, 8), FIRST_USE, 8)
    first, second = evidence.modules
    late = Sample(20, 20, 1, (Failures(Fault("rejected", 1), frozenset([0]), age),))
    second = replace(second, samples={**second.samples, THREADS: late})
    assert judge(replace(evidence, modules=(first, second))).lock_scope == scope


def test_a_file_with_many_compiles_is_not_cleared_if_few_of_them_were_optimised():
    both = start("a", "a")
    starved = ran(both, THREADS, 20, each=(40, 0.45))
    assert reasons(starved) == ["few-overlapped-variant"]
    assert judge(starved).needs[0].overlapped == {1: 21}
    assert reasons(ran(both, THREADS, 20, each=(40, 1.5))) == []


def test_the_bound_is_that_of_a_files_less_tested_variant():
    bound = judge(ran(start("a", "a"), THREADS, 20, each=(40, 1.5))).bound
    assert (bound.overlapped, round(bound.rate, 3), bound.is_one_variant) == (30, 0.095, True)


@pytest.mark.parametrize(
    ("writes_files", "is_forced", "is_unsafe"),
    [(True, False, True), (True, True, False), (False, False, False)],
)
def test_a_race_that_only_stress_has_found_may_be_on_a_file(writes_files, is_forced, is_unsafe):
    trace = replace(forced("compile") if is_forced else COMPLETE, has_tried_processes=True)
    cured = ran(ran(WARM_UP_FAILS, EMIT, 20), COMPILE, 20)
    found = judge(replace(cured, trace=trace, writes_files=writes_files))
    assert (found.verdict, "processes" in found.unsafe) == ("lock-needed", is_unsafe)
