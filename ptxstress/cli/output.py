"""Runs a job under a progress bar, and delivers its reports whatever becomes of one of them."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from inspect import signature
from pathlib import Path
from typing import NoReturn, Protocol, TypeVar

import click

from ptxstress.cli import display
from ptxstress.inputs import ledger
from ptxstress.model.errors import PtxstressError, UsageError
from ptxstress.model.job import Interrupted
from ptxstress.model.options import Chosen
from ptxstress.model.progress import Progress
from ptxstress.reports import files, formats, overwriting
from ptxstress.reports.terminal import safe


class _Ended(Protocol):
    @property
    def exit_code(self) -> int: ...


T = TypeVar("T", bound=_Ended)


def perform(
    chosen: Chosen,
    job: Callable[[Progress], T],
    text: Callable[..., str],
    reads: Sequence[str] = (),
    **more_reports: str,
) -> NoReturn:
    """Do the job, write the reports (files by format), print ``text(result)`` and exit.

    ``text`` gets ``verbose`` too if it takes it. An interrupted job delivers its partial result
    in the same way. ``reads`` are the command's other arguments, which may name files.
    """
    reports = {**more_reports, **chosen.reports}
    if "verbose" in signature(text).parameters:
        text = partial(text, verbose=chosen.values.get("verbose", False))
    _check(reports, chosen, reads)
    try:
        with display.progress() as progress:
            result = job(progress)
    except Interrupted as interrupt:
        result = interrupt.partial
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)  # the work is done: do not lose it now
    problems = []
    for format_, file in reports.items():
        try:
            if (content := formats.render(format_, result, file)) is None:
                continue
            if file != "-":
                files.write(file, content)
                if format_ == "ir":  # so that a later reduction may replace it
                    ledger.enter(content, {})
            elif problem := _echo(content, to_stderr=False):
                problems.append(problem)
        except PtxstressError as error:
            problems.append(str(error))
    problems += filter(None, [_echo(text(result), to_stderr="-" in reports.values())])
    problems += filter(None, [getattr(result, "error", None)])
    for problem in problems:
        complain(f"error: {problem}")
    sys.exit(2 if problems and result.exit_code != 130 else result.exit_code)


def _check(reports: dict[str, str], chosen: Chosen, reads: Sequence[str]) -> None:
    """Refuse a report that could not be written, before the work rather than after it."""
    places = [file if file == "-" else os.path.realpath(file) for file in reports.values()]
    for (format_, file), place in zip(reports.items(), places, strict=True):
        if not file:
            raise UsageError(f"the name of the {format_} file is empty")
        if places.count(place) > 1 and place != os.devnull:
            raise UsageError(f"two reports cannot both go to {file}")
        formats.check(format_, file)
        if file != "-":
            files.check(file)
            if not files.is_special(Path(file)):
                overwriting.refuse(
                    format_,
                    file,
                    [*_inputs(chosen), *(w.rpartition("=")[2] for w in reads), *reads],
                )


def _inputs(chosen: Chosen) -> Iterator[str]:
    """The files named, and those that ``--raw`` would take from a folder.

    Whatever else a job reads, such as a library or a header, is never empty or a report.
    """
    from ptxstress.inputs.files import find

    for path in chosen.paths:
        with suppress(PtxstressError):  # the job itself says what is wrong with it
            yield from find([path], ()) if chosen.values.get("raw") else [path]


def say(line: str) -> None:
    """Print one line of a command that has no report."""
    if problem := _echo(f"{safe(line)}\n", to_stderr=False):
        raise PtxstressError(problem)


def complain(message: str) -> None:
    """Further lines are indented, so that none can pass for a message of its own."""
    lines = "\n  ".join(map(safe, message.split("\n")))
    _echo(f"ptxstress: {lines}\n", to_stderr=True)


def _echo(text: str, to_stderr: bool) -> str | None:
    """Print, in colour only on a terminal and without NO_COLOR. Return what went wrong."""
    stream = sys.stderr if to_stderr else sys.stdout
    if stream is None:
        return None
    text = text.encode(stream.encoding, "backslashreplace").decode(stream.encoding)
    try:
        click.echo(text, stream, nl=False, color=False if os.environ.get("NO_COLOR") else None)
    except OSError as error:
        # Python flushes once more as it exits, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough
            return f"the output could not be written: {error.strerror}"
    return None
