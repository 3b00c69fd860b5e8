from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ptxstress.hazards import shared_context
from ptxstress.hazards.base import CannotTry, HazardInputs, fitting_one_machine, threads_sharing
from ptxstress.model.module import Module


def stage_of(texts, threads=4, seed=1):
    subjects = [
        SimpleNamespace(module=Module(f"{n}.ll", b""), baseline=text.encode(), ptx=text)
        for n, text in enumerate(texts)
    ]
    runner = SimpleNamespace(subjects=subjects, toolchain=SimpleNamespace(kind="libllvm"))
    return HazardInputs(runner, tuple(range(len(texts))), (), threads, seed)


@pytest.mark.parametrize("modules", [1, 3, 8, 9, 100])
def test_hands_are_full_and_hold_every_module_twice(modules):
    hands = stage_of(["x"] * modules).hands(16, 10)
    assert len(hands) >= 10
    assert {len(hand) for hand in hands} == {16}
    for module in range(modules):
        assert max(hand.count(module) for hand in hands) >= 2


def test_a_heavy_module_waits_for_the_light_ones_and_does_not_come_again():
    hands = stage_of([*"abcd", "x" * (2 << 20)]).hands(8, 50)
    assert [Counter(hand)[4] for hand in hands] == [0, 2] + [0] * 48


@pytest.mark.parametrize(("size", "processes"), [(5_000, 60), (50_000, 11), (2 << 20, 3)])
def test_heavier_modules_get_fewer_processes_but_never_just_one(size, processes):
    assert len(stage_of(["x" * size] * 5).hands(16, 60)) == processes


def test_the_seed_fixes_the_order():
    first, again, other = (stage_of("abcdef", seed=seed).hands(16, 3) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("threads", [2, 3, 16, 40])
def test_every_sharing_thread_gets_the_same_work(threads):
    trial = threads_sharing(stage_of("abc", threads), 5)
    assert trial.threads == threads
    assert trial.batch % threads == 0 == trial.count % trial.batch
    assert trial.batch >= 2 * threads


def test_a_module_for_another_target_machine_is_left_out():
    texts = [".address_size 32", ".address_size 64", "texmode_independent .address_size 64"]
    assert fitting_one_machine(stage_of(texts)).modules == (1,)
    with pytest.raises(CannotTry, match="64-bit CUDA"):
        fitting_one_machine(stage_of(texts[:1]))


def test_a_clean_shared_context_counts_only_with_its_probe():
    inputs, design = stage_of("ab"), shared_context.HAZARD.design
    assert "without the built-in probe" in design(inputs).if_clean
    assert design(replace(inputs, own=(1,))).if_clean is None
