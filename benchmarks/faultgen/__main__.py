"""Scores a race detector on generated compilers whose truth is known."""

import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path
from typing import get_args

import click

from benchmarks.faultgen import PEERS, Ptxstress, Score, case, score
from benchmarks.faultgen.scoring import summary
from benchmarks.faultgen.statements import Language
from benchmarks.faultgen.tools import Tool


def _seeds(text: str) -> range:
    first, _, last = text.partition("..")
    if not (first.isdecimal() and (last or first).isdecimal() and int(first) <= int(last or first)):
        raise ValueError("give one seed, or FIRST..LAST")
    return range(int(first), int(last or first) + 1)


@click.command()
@click.argument("language", type=click.Choice(get_args(Language)))
@click.argument("seeds", type=_seeds)
@click.option(
    "--command",
    type=click.Choice(["run", "locate", "exec"]),
    default="run",
    help="The command of ptxstress.",
)
@click.option(
    "--tool",
    "tool_name",
    type=click.Choice(["ptxstress", *PEERS]),
    default="ptxstress",
    help="jitter is no detector: it checks the truth against the real code.",
)
@click.option(
    "--outer-lock", is_flag=True, help="Wrap each compile in a lock, and ask if that is needed."
)
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Seeds to score at once.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for each seed's sources, builds and logs.",
)
@click.option(
    "--ptxstress",
    type=click.Path(exists=True, dir_okay=False, executable=True, path_type=Path),
    help="Another ptxstress than this interpreter's.",
)
def main(
    language: Language,
    seeds: range,
    command: str,
    tool_name: str,
    outer_lock: bool,
    jobs: int,
    keep: Path | None,
    ptxstress: Path | None,
) -> None:
    """Scores a race detector on the toy compilers of SEEDS, such as 7 or 1..300.

    Each line gives a seed, its truth, the answer, the time, the basis and what the program does.
    Exits with 1 if a racy program was cleared or a healthy one blamed.
    """
    if language != "c" and tool_name in ("tsan", "helgrind"):
        raise click.UsageError(f"{tool_name} can only be scored on c")
    ours = Ptxstress(command, [str(ptxstress.absolute())]) if ptxstress else Ptxstress(command)
    tool: Tool = PEERS.get(tool_name, replace(ours, outer_lock=outer_lock))

    def score_seed(seed: int) -> Score:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            return score(case(language, seed), (keep or Path(scratch)) / f"{language}{seed}", tool)

    scores = []
    pool = ThreadPoolExecutor(jobs)
    try:
        for future in as_completed([pool.submit(score_seed, seed) for seed in seeds]):
            scores.append(future.result())
            click.echo(scores[-1])
    finally:
        pool.shutdown(cancel_futures=True)
    click.echo("\n" + "\n".join(summary(scores)))
    raise SystemExit(any(score.is_wrong for score in scores))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.faultgen")
