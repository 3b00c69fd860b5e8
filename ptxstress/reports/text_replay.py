"""The reports of ``replay`` and ``reduce``."""

from ptxstress.model.bundle_results import Attempt, BundleJob, Reduction, Replay
from ptxstress.model.words import count, join
from ptxstress.reports.phrases import library_name, toolchain_name
from ptxstress.reports.terminal import paint, paragraphs, safe, wrap
from ptxstress.reports.text_finding import finding_lines

_METHODS = {"schedule": "forced:  ", "search": "search:  ", "stress": "stress:  "}
_COMPANIONS = 3


def render_replay(replay: Replay) -> str:
    name = library_name(replay.toolchain)
    if replay.reproduced:
        lead, colour = "REPRODUCED ", "red"
        text = f"on {name}, {replay.reproduced:,} of {count(replay.times, 'time')}."
    elif replay.interrupted:
        lead, colour, text = "INTERRUPTED ", "yellow", "before the failure came back."
    elif replay.doubts:
        lead, colour, text = "INCONCLUSIVE ", "yellow", f"on {name}: it did not come back."
    else:
        lead, colour, text = "NOT REPRODUCED ", "green", f"on {name}."
    sentences = [*replay.doubts, *replay.notes]
    if replay.exit_code == 0:
        sentences.append("This speaks of one failure; `ptxstress run` looks for any.")
    return paragraphs(
        [*_heading(replay), *map(_attempt, replay.attempts)],
        *map(finding_lines, replay.findings),
        wrap(text, lead, colour, hang=0) + [line for each in sentences for line in wrap(each)],
    )


def _heading(job: BundleJob) -> list[str]:
    toolchain = job.toolchain
    build = "the same build"
    if not job.same_build:
        build = f"not the bundle's build of {toolchain_name(job.recorded)}"
    source = f", from {toolchain.library}" if toolchain.library else ""
    return [
        *wrap(f"{job.bundle}: {job.summary}", "bundle:  "),
        *wrap(f"{toolchain_name(toolchain)}{source} ({build})", "loaded:  "),
    ]


def _attempt(attempt: Attempt) -> str:
    unit = "fresh process" if attempt.unit == "batch" else attempt.unit
    tried = count(attempt.times, unit)
    return f"{_METHODS[attempt.method]}it came back in {attempt.reproduced:,} of {tried}"


def render_reduction(reduction: Reduction, file: str) -> str:
    notes = [line for note in reduction.notes for line in wrap(note)]
    if reduction.ir is None:
        if reduction.interrupted:
            why = "it was interrupted before the failure came back"
        elif reduction.complete:
            why = f"the failure did not come back on {library_name(reduction.toolchain)}"
        else:
            why = "the time ran out before the failure came back"
        verdict = wrap(f"{why}; no file was written.", "NOT REDUCED: ", "yellow", hang=0)
        return paragraphs(_heading(reduction), verdict + notes)
    how = "a forced schedule" if reduction.method == "schedule" else "stress"
    lines = wrap(
        f"{reduction.module} from {reduction.original_lines:,} to {count(reduction.lines, 'line')}"
        f", in {count(reduction.tests, 'test')} by {how}.",
        "REDUCED ",
        "green",
        hang=0,
    )
    if reduction.companions:
        lines += wrap(f"It fails when compiled with {join(reduction.companions, _COMPANIONS)}.")
    if not reduction.complete:
        why = "It was interrupted" if reduction.interrupted else "The time ran out"
        lines += wrap(f"{why}, so this is the best so far.")
    if file != "-":
        lines.append(f"output:  {paint(safe(file), bold=True)}")
    return paragraphs(_heading(reduction), lines + notes)
