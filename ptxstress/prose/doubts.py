"""Why a run is inconclusive and what would settle it, a sentence or two for each doubt."""

import math
import shlex
from dataclasses import replace

from ptxstress.model.conclusion import Cause, Conclusion, Doubt, Reason
from ptxstress.model.errors import Gap
from ptxstress.model.evidence import Evidence
from ptxstress.model.results import Result
from ptxstress.model.settings import Settings
from ptxstress.model.words import count, join
from ptxstress.worker.machine import MEMORY_VARIABLE

_NAMED = 4
_MORE = 1.5
_SENTENCES: dict[Reason | Cause, str] = {
    "interrupted": "The run was interrupted, so these results are partial.",
    "machine": "A process ran out of memory or was killed from outside, which says nothing of the "
    f"compiler. Run again; if memory is short, use fewer --threads or raise {MEMORY_VARIABLE}.",
    "flaky": "Compiles fail now and then even alone in a fresh process, so a race cannot be told "
    "from that. Mend or leave out the modules named.",
    "unrepeatable": "A compile failed with no concurrency, and earlier compiles were not shown to "
    "cause it. Run again, or raise --time to catch it more often.",
    "despite-lock": "Compiles fail on threads even under a lock around the whole compile. Look for "
    "state that belongs to one thread.",
    "between-processes": "Compiles failed in separate processes, but too seldom for the controls. "
    "Look for something that they share outside memory, such as a temporary file.",
    "not-repeated": "A failure under threads did not come back in new processes, so it is a stray "
    "or a rare race. Run again, and keep a lock meanwhile.",
    "too-rare": "Compiles failed under threads, but too seldom for the controls to rule out other "
    "causes. Raise --time, and keep a lock meanwhile.",
    "failed-traced": "Tracing, which finds the races too rare for stress, met a failure that it "
    "could not put down to a thread switch. Run again, or pass --no-audit to rely on stress alone.",
    "ignores-input": "The function gives the same PTX for different inputs, so it does not compile "
    "what it is given, and nothing was tested. Make it compile its argument.",
    "cached": "Repeated compiles of {paths} are answered by a cache, which hides any race behind "
    "it. Turn the cache off, or test the function that it wraps.",
    "full-cache": "The compiles were answered from the cache in {paths}, which hides any race "
    "behind it, and they gave other output without its files. To test the compiler with that "
    "folder empty, pass --cache-dir {paths}.",
    "real-files": "The compiles write files, and this system allows no private view of them, so "
    "each trial saw what earlier ones had written. Run it where ptrace and seccomp are allowed.",
    "changed-by-threads": "On threads, the PTX of {paths} differs from the serial one even with no "
    "race, and does not follow their number. A lock will not help. Look for a setting that only "
    "the first thread has, or for other code that runs when there is one thread.",
    "incomparable": "The output of {paths} varies by itself, so a race that leaves the PTX valid "
    "could not be seen. Make the output repeatable, or leave those modules out.",
    "no-indirect-call": "No baseline holds an indirect call, so the known race could not show. "
    "Add a module with one, or pass --no-probes if your modules never have any.",
    "no-threads": "No two compiles overlapped, so nothing was tested. Use --mode threads with "
    "--threads 2 or more.",
    "no-overlap": "No two compiles overlapped in {have:,} on threads, so nothing was tested. "
    "Check that no lock keeps the compiles apart.",
    "no-time": "The baselines and tracing used up --time before any thread started. {amount}",
    "overrun": "A compile or a check was still running when --time was up, so it was broken off. "
    "Raise --time, or leave it out.",
    "few-overlapped": "Only {have:,} compiles of your modules overlapped, and a verdict takes "
    "{want:,}. {amount}",
    "few-overlapped-each": "Too few compiles of {paths} overlapped another: as few as {have:,}, "
    "where a module that no trace covers takes {want:,}. {amount}",
    "few-overlapped-variant": "Too few compiles of {paths} overlapped another either with or "
    "without the optimiser: as few as {have:,}, where each way takes {want:,}. {amount}",
    "few-processes": "Threads ran in only {have:,} fresh processes, and a race in first use takes "
    "{want:,} to rule out. {amount}",
}
_FOR_PROGRAMS: dict[Reason | Cause, str] = {
    "flaky": "The program fails now and then even with one thread, so a race cannot be told from "
    "that. Mend that first.",
    "unrepeatable": "The program failed once with one thread, so a race cannot be told from that. "
    "Run again.",
    "no-threads": "Nothing ran on threads, so nothing was tested. Use --threads 2 or more.",
    "no-overlap": "The program never had two threads at work at once, so nothing was tested. Give "
    "it its thread count with {{threads}}, or have it read PTXSTRESS_THREADS.",
    "no-time": "The baseline used up --time before any run with threads. {amount}",
    "few-overlapped": "Only {have:,} files came from runs with threads, and a verdict takes "
    "{want:,}. {amount}",
    "few-overlapped-each": "Only {have:,} runs had threads, and a verdict takes {want:,}. {amount}",
}


def sentences(result: Result, evidence: Evidence, conclusion: Conclusion) -> tuple[str, ...]:
    return tuple(sentence(doubt, result, evidence) for doubt in conclusion.doubts)


def sentence(doubt: Doubt, result: Result, evidence: Evidence) -> str:
    doubt = _beyond(doubt, result.settings)
    if doubt.reason in ("search-gap", "open-state", "unwatched"):
        return _search_gap(doubt, result, evidence.trace.gap)
    is_program = evidence.abilities.is_program
    text = (is_program and _FOR_PROGRAMS.get(doubt.reason)) or _SENTENCES[doubt.reason]
    amount = _time(doubt.seconds or 1.0)
    if result.settings.compiles and doubt.compiles and not result.settings.time:
        amount = f"Pass --compiles {_round_up(doubt.compiles)}."
        if is_program:
            amount = f"Pass --runs {_round_up(doubt.compiles / len(evidence.modules))}."
    paths = (
        shlex.quote(doubt.paths[0]) if doubt.reason == "full-cache" else join(doubt.paths, _NAMED)
    )
    return text.format(paths=paths, have=doubt.have, want=doubt.want, amount=amount)


def _beyond(doubt: Doubt, failed: Settings) -> Doubt:
    """Raise the advised budget well above the one that fell short, since estimates can be low."""
    seconds, compiles = doubt.seconds, doubt.compiles
    if seconds and failed.time:
        seconds = max(seconds, _MORE * failed.time)
    if compiles and failed.compiles:
        compiles = max(compiles, math.ceil(_MORE * failed.compiles))
    return replace(doubt, seconds=seconds, compiles=compiles)


def _search_gap(doubt: Doubt, result: Result, gap: Gap | None) -> str:
    if doubt.reason == "unwatched":
        parts = join([part.what for part in result.unwatched])
        return (
            f"No forced schedule broke an output, but tracing does not see {parts}. "
            "Use ptxstress run, which also stresses the compiler."
        )
    remedy = "Use ptxstress run, which can do without it."
    if doubt.reason == "open-state":
        remedy = "Stress cannot make up for that, so keep a lock."
    if gap == "time":
        remedy = _time(doubt.seconds) if doubt.seconds else "Raise --time."
    elif gap == "bug":
        remedy = "This is a bug in ptxstress, and says nothing of the toolchain."
    if doubt.reason == "open-state":
        return (
            f"Compiles conflict on {join(doubt.paths, _NAMED)} with no lock in common, and not all "
            f"of those schedules ran: {result.audit.reason}. {remedy}"
        )
    return f"The schedule search is not complete: {result.audit.reason}. {remedy}"


def _time(seconds: float) -> str:
    """``That takes about 17 minutes: pass --time 1100.``"""
    span = count(math.ceil(seconds), "second")
    if seconds >= 120:
        span = count(round(seconds / 60), "minute")
    return f"That takes about {span}: pass --time {_round_up(seconds)}."


def _round_up(amount: float) -> int:
    """Round up to two significant digits."""
    unit: int = 10 ** max(0, len(str(math.ceil(amount))) - 2)
    return math.ceil(amount / unit) * unit
