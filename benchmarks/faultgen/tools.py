"""Asks ptxstress, or a peer, what it makes of a toy compiler."""

import json
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, TypeAlias

from benchmarks.faultgen.running import Outcome, after, run, when_stuck
from benchmarks.faultgen.toy import JOB_FILES, Toy


class Answer(StrEnum):
    NAMED = "named"
    """A race, with its cause."""
    CAUGHT = "caught"
    """A wrong output, a crash or a hang, with no cause."""
    UNDECIDED = "undecided"
    CLEARED = "cleared"


class Opinion(NamedTuple):
    answer: Answer
    basis: str | None = None
    """What ptxstress says that its verdict rests on."""


Tool: TypeAlias = Callable[[Toy], Opinion]


@dataclass(frozen=True)
class Ptxstress:
    """ptxstress under its default settings. Its log and its JSON are left in the toy's folder."""

    command: str = "run"
    executable: Sequence[str] = (sys.executable, "-m", "ptxstress")
    seconds: float = 300
    outer_lock: bool = False
    """Each compile holds one lock, and the answer is what ptxstress says of that."""

    def __call__(self, toy: Toy) -> Opinion:
        defined = {"OUTER_LOCK": "1"} if self.outer_lock else {}
        flags = [f"-D{name}" for name in defined]
        if self.command == "exec":
            target = ["--", *toy.build_program(*flags), "{threads}", "{out}", *JOB_FILES]
        else:
            target = ["--llvm", toy.build_function(*flags), "--raw", "--no-probes", "jobs"]
        command = [*self.executable, self.command, "--json", "-", *target]
        outcome = run(command, toy.folder, after(self.seconds), defined)
        (toy.folder / "ptxstress.json").write_bytes(outcome.stdout)
        (toy.folder / "ptxstress.log").write_bytes(outcome.stderr)
        if outcome.status is None or not outcome.stdout:
            return Opinion(Answer.UNDECIDED)
        if not (results := json.loads(outcome.stdout).get("results")):
            return Opinion(Answer.UNDECIDED)
        result = results[0]
        if self.outer_lock:
            answer = _of_the_outer_lock(result) if outcome.status == 0 else Answer.UNDECIDED
        elif result.get("verdict") in ("lock-needed", "state-leak"):
            has_cause = any(state["class"] == "racy" for state in result["shared_state"])
            answer = Answer.NAMED if has_cause else Answer.CAUGHT
        else:
            answer = Answer.CLEARED if outcome.status == 0 else Answer.UNDECIDED
        return Opinion(answer, result.get("basis"))


def _of_the_outer_lock(result: dict[str, Any]) -> Answer:
    for lock in result["locks"]:
        if "outer_lock" in lock["name"] and lock["needed"]:
            return Answer.NAMED if lock["guards"] else Answer.CAUGHT
        if "outer_lock" in lock["name"] and lock["needed"] is False:
            return Answer.CLEARED
    return Answer.UNDECIDED


def tsan(toy: Toy) -> Opinion:
    """Any warning counts: of a data race, of lock order or of a use after free."""
    # It cannot map its shadow memory under the widest randomisation of addresses.
    outcome = _run_peer(["setarch", "-R", *toy.build_program("-fsanitize=thread")], toy)
    if b"FATAL: ThreadSanitizer" in outcome.stderr:
        return Opinion(Answer.UNDECIDED)
    if b"ERROR: ThreadSanitizer" in outcome.stderr and b"WARNING: Thread" not in outcome.stderr:
        return Opinion(Answer.CAUGHT)
    return _opinion_of_peer(outcome, [b"WARNING: ThreadSanitizer"])


def helgrind(toy: Toy) -> Opinion:
    outcome = _run_peer(
        ["valgrind", "--tool=helgrind", "--fair-sched=yes", *toy.build_program()], toy
    )
    return _opinion_of_peer(outcome, [b"Possible data race", b"lock order", b"dubious"])


def _run_peer(command: list[str], toy: Toy) -> Outcome:
    with tempfile.TemporaryDirectory(dir=toy.folder) as out:
        limit = when_stuck(asleep_seconds=3, cpu_seconds=20)
        outcome = run([*command, "4", out, *JOB_FILES], toy.folder, limit)
    (toy.folder / "peer.log").write_bytes(outcome.stderr)
    return outcome


def _opinion_of_peer(outcome: Outcome, reports: list[bytes]) -> Opinion:
    """A run that hangs or crashes is not cleared, even if the peer says nothing."""
    if any(report in outcome.stderr for report in reports):
        return Opinion(Answer.NAMED)
    if outcome.status is None or outcome.status < 0:
        return Opinion(Answer.CAUGHT)
    return Opinion(Answer.CLEARED if outcome.status == 0 else Answer.UNDECIDED)


def jitter(toy: Toy) -> Opinion:
    """No detector, but a check of the truth: stresses the real code, with random sleeps in it."""
    program = toy.build_program("-DJITTER")

    def outputs(threads: int, jobs: Sequence[str]) -> list[bytes]:
        with tempfile.TemporaryDirectory(dir=toy.folder) as out:
            limit = when_stuck(asleep_seconds=2, cpu_seconds=5)
            run([*program, str(threads), out, *jobs], toy.folder, limit, {"JITTER": "1"})
            return [path.read_bytes() for path in sorted(Path(out).iterdir())]

    if len(serial := outputs(1, JOB_FILES)) != 2 * len(JOB_FILES):
        return Opinion(Answer.UNDECIDED)
    baselines, rng = dict(zip(JOB_FILES, serial, strict=False)), Random(0)
    for turn in range(160):
        # Short runs are for the races of a cold start, and for a lost wake-up that a later
        # compile would mend.
        jobs = rng.sample(JOB_FILES, 3 if turn % 4 else len(JOB_FILES))
        if outputs(rng.choice([2, 2, 4, 12]), jobs) != [baselines[job] for job in jobs * 2]:
            return Opinion(Answer.CAUGHT)
    return Opinion(Answer.CLEARED)


PEERS: dict[str, Tool] = {"tsan": tsan, "helgrind": helgrind, "jitter": jitter}
