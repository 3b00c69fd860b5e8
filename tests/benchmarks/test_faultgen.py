"""The generator of toy compilers: its truths, and the code that it writes."""

import os
import subprocess
import sys
from random import Random

import pytest
from click.testing import CliRunner

from benchmarks.faultgen import (
    JOB_FILES,
    PEERS,
    Answer,
    Case,
    Score,
    Truth,
    case,
    feature_of,
    truth_of,
    write,
)
from benchmarks.faultgen.__main__ import main
from benchmarks.faultgen.builder import Builder
from benchmarks.faultgen.idioms import IDIOMS
from benchmarks.faultgen.machine import Machine
from benchmarks.faultgen.native_idioms import FEATURES
from benchmarks.faultgen.statements import (
    JOBS,
    Add,
    Allocate,
    Cell,
    CompareSwap,
    Emit,
    Free,
    Hold,
    If,
    InPlugin,
    Let,
    Load,
    LoadItem,
    OnPool,
    Pool,
    Program,
    Repeat,
    Store,
    StoreItem,
    TryHold,
    Wait,
    Wake,
    While,
    walk,
)
from benchmarks.faultgen.tools import Opinion

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="the toys are written for Linux")

USE = [Store("x", "key"), Load("r0", "x"), Emit("r0")]
WAIT = [Wait("free", "a"), Load("r1", "y")]
LEAVE = Hold("a", [Store("y", "0"), Wake("free")])
RENEW = [Load("r0", "x"), Allocate("r1", "1"), StoreItem("r1", "9", "0"), Store("x", "r1")]
READ = [Load("r1", "x"), LoadItem("r0", "r1", "0"), Emit("r0")]
STATEMENTS = {
    "condition": Wake | Wait,
    "trylock": TryHold,
    "compare-and-swap": CompareSwap,
    "growth": Allocate,
    "many-hits": Repeat,
    "plug-in": InPlugin,
    "pool": OnPool,
}
NATIVE_IDIOMS = [idiom for idioms in FEATURES.values() for idiom in idioms]


def program_of(*body):
    return Program(
        "c",
        [body],
        cells={"x": Cell("global"), "y": Cell("global"), "own": Cell("thread")},
        locks={"a": "mutex", "b": "mutex", "rw": "rwlock"},
        conditions=["free"],
        pools={"pool": Pool(2, starts_at_load=False)},
        registers=["r0", "r1"],
    )


def enter(loop):
    return Hold("a", [Load("r1", "y"), loop("r1", WAIT), Store("y", "1")])


def claim(is_atomic):
    swap = CompareSwap("r1", "y", "0", "1", is_atomic)
    return [swap, If("r1", [Emit("key")], [*USE, Store("y", "0")])]


def fifth_turn(use):
    return [Repeat("r1", "6", [*use, If("r1 == 4", [Emit("r0")])])]


KNOWN = {
    "no lock": (Truth.RACY, USE),
    "a lock": (Truth.HEALTHY, [Hold("a", USE)]),
    "a reader's lock": (Truth.RACY, [Hold("rw", USE, is_shared=True)]),
    "thread-local": (Truth.HEALTHY, [Store("own", "key"), Load("r0", "own"), Emit("r0")]),
    "a lost update that nothing reads": (Truth.HEALTHY, [Add("r0", "x", 1)]),
    "a leak": (Truth.UNFIT, [Add("r0", "x", 1, is_atomic=True), Emit("r0")]),
    "three compiles at once": (
        Truth.UNFIT,
        [Add("r0", "x", 1, is_atomic=True), Emit("r0 > 2"), Add("r0", "x", -1, is_atomic=True)],
    ),
    "lock order": (
        Truth.RACY,
        [If("rare", [Hold("a", [Hold("b", [])])], [Hold("b", [Hold("a", [])])])],
    ),
    "lock order, tried": (
        Truth.HEALTHY,
        [If("rare", [Hold("a", [TryHold("b", [])])], [Hold("b", [Hold("a", [])])])],
    ),
    "a failed try is ignored": (Truth.RACY, [TryHold("a", USE, USE)]),
    "a gate": (Truth.HEALTHY, [enter(While), *USE, LEAVE]),
    "a lost wake-up": (Truth.RACY, [enter(While), *USE, Store("y", "0"), Wake("free")]),
    "a spurious wake-up": (Truth.UNFIT, [enter(If), *USE, LEAVE]),
    "a wait without its lock": (Truth.UNFIT, [If("r1", WAIT)]),
    "a claim": (Truth.HEALTHY, claim(is_atomic=True)),
    "a claim in two steps": (Truth.RACY, claim(is_atomic=False)),
    "a spin with no end": (
        Truth.RACY,
        [TryHold("a", [Store("x", "0")], [While("r0 == 0", [Load("r0", "y")])])],
    ),
    "a read of a freed block": (Truth.RACY, [Hold("a", [*RENEW, Free("r0")]), *READ]),
    "a read of a kept block": (
        Truth.HEALTHY,
        [Hold("a", [*RENEW, Free("r0", is_deferred=True)]), *READ],
    ),
    "an unused read of a freed block": (Truth.UNFIT, [Hold("a", [*RENEW, Free("r0")]), *READ[:2]]),
    "the fifth turn": (Truth.RACY, fifth_turn(USE[:2])),
    "a plug-in": (Truth.RACY, [InPlugin(USE)]),
    "two workers": (Truth.RACY, [OnPool("pool", "r1", USE)]),
    "a worker's own word": (
        Truth.HEALTHY,
        [OnPool("pool", "r1", [Store("x", "key", "r1"), Load("r0", "x", "r1")]), Emit("r0")],
    ),
    "a worker's word, after its task": (
        Truth.RACY,
        [OnPool("pool", "r1", [Store("x", "key", "r1")]), Load("r0", "x", "r1"), Emit("r0")],
    ),
    "nothing shared": (Truth.HEALTHY, [Let("r0", "key"), Emit("r0")]),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_truths(name):
    truth, body = KNOWN[name]
    assert truth_of(program_of(*body)) is truth


def of_idiom(idiom):
    program = Program("c")
    program.parts = [idiom(Builder(program, Random(0)))]
    return program


@pytest.mark.slow
@pytest.mark.parametrize("idiom", [*IDIOMS, *NATIVE_IDIOMS])
def test_every_idiom_is_healthy(idiom):
    assert truth_of(of_idiom(idiom)) is Truth.HEALTHY


def test_half_of_the_c_seeds_take_the_features_in_turn():
    features = [feature_of("c", seed) for seed in range(1, 15)]
    assert features[::2] == [None] * 7
    assert features[1::2] == list(STATEMENTS)
    assert feature_of("python", 2) is None


def test_a_seed_always_gives_the_same_program():
    assert case("c", 2) == case("c", 2)


def interpreted(program, job):
    machine = Machine(program, program.body)
    memory, compile_ = {}, machine.start(0, job)
    while not machine.is_done(compile_):
        memory, compile_ = machine.steps(memory, compile_)[0]
    return list(compile_.output)


def assert_serially_right(program, folder):
    """The real code emits what the interpreter does, between two lines of private work."""
    command = write(program, folder).build_program("-Werror")
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder)}
    subprocess.run(
        [*command, "1", ".", *JOB_FILES], cwd=folder, env=environment, check=True, timeout=60
    )
    for path, job in zip(sorted(folder.glob("*.ptx")), JOBS * 2, strict=True):
        lines = [line for line in path.read_text().splitlines() if line.startswith("add")]
        assert [int(line.split()[-1].rstrip(";")) for line in lines[1:-1]] == interpreted(
            program, job
        )


@needs_linux
@pytest.mark.parametrize("seed", range(2, 15, 2))
def test_a_seed_has_its_feature_and_is_serially_right(seed, tmp_path):
    drawn = case("c", seed)
    assert drawn.is_racy == (seed % 3 != 0)
    assert any(isinstance(s, STATEMENTS[feature_of("c", seed)]) for s in walk(drawn.program.body))
    assert_serially_right(drawn.program, tmp_path)


@needs_linux
@pytest.mark.parametrize("language", ["c", "python", "files"])
def test_each_language_is_serially_right(language, tmp_path):
    assert_serially_right(case(language, 1).program, tmp_path)


@needs_linux
def test_all_native_idioms_build_together_and_are_serially_right(tmp_path):
    program = Program("c")
    program.parts = [idiom(Builder(program, Random(0))) for idiom in NATIVE_IDIOMS]
    assert_serially_right(program, tmp_path)
    assert write(program, tmp_path).build_function() == "./vendor.so:compile_ptx"


@pytest.mark.parametrize(
    ("truth", "wrong"),
    [(Truth.RACY, {Answer.CLEARED}), (Truth.HEALTHY, {Answer.NAMED, Answer.CAUGHT})],
)
def test_which_answers_are_wrong(truth, wrong):
    drawn = Case(1, program_of(), truth)
    assert {answer for answer in Answer if Score(drawn, answer, None, 0).is_wrong} == wrong


@pytest.mark.parametrize(("answer", "status"), [(Answer.NAMED, 0), (Answer.CLEARED, 1)])
def test_the_command_fails_on_a_wrong_answer(answer, status, monkeypatch, tmp_path):
    monkeypatch.setitem(PEERS, "tsan", lambda _: Opinion(answer))
    result = CliRunner().invoke(main, ["c", "2", "--tool", "tsan", "--keep", str(tmp_path)])
    assert result.exit_code == status
    assert result.output.split()[:3] == ["2", "racy", answer]
    assert (tmp_path / "c2" / "vendor.c").exists()


@pytest.mark.parametrize("words", ["c 3..1", "c one", "python 1 --tool tsan"])
def test_the_command_refuses_bad_arguments(words):
    assert CliRunner().invoke(main, words.split()).exit_code == 2
