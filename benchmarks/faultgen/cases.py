"""Turns a seed into a program whose truth is known."""

from dataclasses import replace
from random import Random
from typing import NamedTuple

from benchmarks.faultgen.drawing import add_decoy, draw
from benchmarks.faultgen.native_idioms import FEATURES
from benchmarks.faultgen.statements import Language, Program
from benchmarks.faultgen.truth import Truth, is_racy, truth_of


class Case(NamedTuple):
    seed: int
    program: Program
    truth: Truth
    """Racy or healthy."""

    @property
    def is_racy(self) -> bool:
        return self.truth is Truth.RACY


def feature_of(language: Language, seed: int) -> str | None:
    """The even seeds of C take the features in turn."""
    if language != "c" or seed % 2:
        return None
    return list(FEATURES)[(seed // 2 - 1) % len(FEATURES)]


def case(language: Language, seed: int) -> Case:
    """Every third seed is healthy, often despite a slip."""
    rng = Random(f"{language} {seed}")
    feature = feature_of(language, seed)
    if seed % 3:
        while not is_racy(program := draw(language, feature, rng, has_slip=True)):
            pass
        add_decoy(program, rng)
        return Case(seed, program, Truth.RACY)
    while True:
        program = draw(language, feature, rng, has_slip=rng.random() < 0.9)
        if truth_of(program) is Truth.HEALTHY:
            decoy = add_decoy(program, rng)
            if truth_of(replace(program, parts=[decoy])) is Truth.HEALTHY:
                return Case(seed, program, Truth.HEALTHY)
