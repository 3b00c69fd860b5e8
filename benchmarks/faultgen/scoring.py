"""Sets a tool's answers beside the truth."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.faultgen.cases import Case
from benchmarks.faultgen.tools import Answer, Tool
from benchmarks.faultgen.toy import write
from benchmarks.faultgen.truth import Truth


class Score(NamedTuple):
    case: Case
    answer: Answer
    basis: str | None
    seconds: float
    """Of the build and the tool."""

    @property
    def is_wrong(self) -> bool:
        """Whether a racy program was cleared, or a healthy one blamed."""
        if self.case.is_racy:
            return self.answer is Answer.CLEARED
        return self.answer in (Answer.NAMED, Answer.CAUGHT)

    def __str__(self) -> str:
        return (
            f"{self.case.seed:6} {self.case.truth:8} {self.answer:10} {self.seconds:5.1f} s  "
            f"{self.basis or '-':14} {self.case.program.story}"
        )


def score(case: Case, folder: Path, tool: Tool) -> Score:
    toy = write(case.program, folder)
    start = time.monotonic()
    answer, basis = tool(toy)
    return Score(case, answer, basis, time.monotonic() - start)


def summary(scores: Sequence[Score]) -> Iterator[str]:
    for truth in (Truth.RACY, Truth.HEALTHY):
        counts = Counter(score.answer for score in scores if score.case.truth is truth)
        answers = ", ".join(f"{counts[answer]} {answer}" for answer in Answer)
        yield f"{counts.total()} {truth}: {answers}"
    wrong = sorted(score.case.seed for score in scores if score.is_wrong)
    yield f"Seeds with a wrong answer: {', '.join(map(str, wrong)) or 'none'}"
