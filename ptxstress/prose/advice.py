"""What a result means for a build, in sentences."""

import shlex
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePath

from ptxstress.compilers.registry import abilities
from ptxstress.model.conclusion import Conclusion
from ptxstress.model.results import ModeResult, Result
from ptxstress.model.settings import DEFAULT_CPU, Mode
from ptxstress.model.words import count, join
from ptxstress.prose.speed import speed

_NAMED = 3
_FOR_FILES = (
    "Write each file under a name of its own and then rename it, hold a file lock, or give each "
    "process a folder of its own."
)


def _at(mode: ModeResult | None, unit: str = "") -> str:
    return f", at {speed(mode)}{unit}" if mode and mode.speedup else ""


def before_the_cure(result: Result) -> Iterator[str]:
    own = {module.path: module for module in result.used if not module.probe}
    has_run = all(m.threaded.compiles or m.path in result.audit.modules for m in own.values())
    errors = [finding for finding in result.findings if finding.severity == "error"]
    if own and has_run and errors and all(f.modules and not own.keys() & f.modules for f in errors):
        yield "Only the built-in probes failed; your own modules did not."
    if result.settings.lift:
        yield f"This is with {join(result.settings.lift)} switched off."
    if ran := result.toolchain.ran:
        yield (
            f"No code of {PurePath(str(result.toolchain.library)).name} was called: it only "
            f"links {PurePath(ran).name}. To test it, give it a compile function and pass "
            "--llvm LIBRARY:SYMBOL."
        )
    if result.suggested_names:
        yield f"Generated names are what differs. If they are meant to, pass {_ignoring(result)}."


def _ignoring(result: Result) -> str:
    return f"--ignore-names {shlex.quote(result.suggested_names or '')}"


def cure(result: Result, conclusion: Conclusion) -> Iterator[str]:
    """Yield the advice for the verdict. Only a cure that was tried is advised."""
    if result.verdict == "state-leak" and not result.suggested_names:
        if any(diagnosis.blames_baseline for diagnosis in conclusion.diagnoses):
            yield (
                "Only the first compile of a process differs, so the baseline may be the faulty "
                "one, and a fresh process for each compile would keep it. Compare the two outputs "
                "in the bundle; if the later one is right, compile one module first and discard it."
            )
        else:
            yield (
                "A lock will not help, nor will a process pool: "
                "use a fresh process for each compile."
            )
    elif result.verdict == "lock-needed":
        yield _cure_for_a_race(result, conclusion)
    elif result.verdict == "no-race-found":
        names: dict[Mode, str] = {
            "threads": "threads",
            "locked": "a global lock",
            "processes": "processes",
        }
        if not conclusion.are_processes_tried:
            del names["processes"]
        modes = filter(None, map(result.widest, names))
        speeds = ", ".join(f"{names[mode.mode]} {speed(mode)}" for mode in modes if mode.speedup)
        where = ""
        if abilities(result.toolchain).has_stages and not result.covers_optimiser:
            where = " around emitting"
        timing = f" Speed against serial: {speeds}." if speeds else ""
        if abilities(result.toolchain).is_users_code:
            yield f"Nothing here calls for a lock beyond those that it already takes.{timing}"
        else:
            yield f"Nothing here calls for a global compile lock{where}.{timing}"


def _cure_for_a_race(result: Result, conclusion: Conclusion) -> str:
    able, scope = abilities(result.toolchain), result.lock_scope
    locked, processes = result.widest("locked"), result.widest("processes")
    if scope == "machine":
        return f"Separate processes break one another, so no mutex will help. {_FOR_FILES}"
    if able.is_program and not scope and result.lock_helps is False and result.has_a_proved_race:
        return "A mutex around each job does not cure it, so mend the code that uses that state."
    if able.is_program and not scope:
        return (
            "The program passes with one thread. To name the cause and try a lock, give its "
            "compiler to ptxstress run as a function: --llvm ./library.so:symbol."
        )
    if scope == "first-use":
        text = "The race is in first use: compile one module before any thread starts"
    elif scope == "emit":
        text = f"Hold one mutex around optimising and emitting{_at(locked, ' serial speed')}"
    elif scope == "compile" and able.has_stages:
        text = "Hold one mutex around the whole compile, from parsing to disposal"
    elif scope == "compile":
        each = "job that a thread takes" if able.is_program else "call"
        text = f"Hold one mutex around each {each}{_at(locked, ' serial speed')}"
    else:
        text = "No lock was shown to cure it, so compile on one thread"
    if able.is_program and any(
        s.class_ == "racy" and s.memory == "file" for s in result.shared_state
    ):
        return f"{text}. That will not keep a second process away from the file. {_FOR_FILES}"
    if processes and "processes" in conclusion.erring:
        return f"{text}. Processes failed too."
    if not (processes and conclusion.are_processes_tried):
        return f"{text}."
    return f"{text}; or use processes{_at(processes)}."


def after_the_cure(result: Result, conclusion: Conclusion) -> Iterator[str]:
    is_clear = result.verdict == "no-race-found"
    if result.lock_helps is False and result.lock_scope not in (None, "machine"):
        yield "Some failures remain even under the lock: see the other errors above."
    if result.lock_scope in ("first-use", "emit") and not result.is_cure_searched:
        is_partial = result.audit.status == "partial"
        why = "The search is not complete" if is_partial else "Only stress has tested this cure"
        yield f"{why}, so another race may call for a wider lock."
    if result.widest("processes") and not (
        conclusion.are_processes_tried or result.lock_scope == "machine"
    ):
        yield (
            "The compiles write files, and the search has not cleared two processes side by side, "
            "so processes are not recommended."
        )
    if is_clear or result.verdict == "lock-needed":
        yield from _own_lock(result.widest("stock"), conclusion.erring)
    if is_clear and abilities(result.toolchain).is_users_code and result.basis == "stress-only":
        yield (
            "Keep any lock of its own: without tracing none was tried, and waiting for one could "
            "not be told from overlap."
        )
    if is_clear and abilities(result.toolchain).has_stages and not result.covers_optimiser:
        yield "The optimiser did not run, so keep any lock that you hold around it."
    if is_clear and conclusion.unoptimised:
        yield (
            f"{result.optimiser} was not covered for {join(conclusion.unoptimised, _NAMED)}: "
            f"to see why, pass --passes {shlex.quote(result.optimiser or '')}."
        )
    asked = result.settings.levels[-1]
    if is_clear and result.modes and (result.safe_threads or 0) < asked:
        yield _fewer_than_asked(result, asked)
    if result.python_callers_only:
        yield _held_back(result, conclusion)
    if result.toolchain.default_cpu:
        yield (
            f"No --cpu was given and this compiler has no {DEFAULT_CPU}, so it compiled for "
            f"{result.toolchain.default_cpu}."
        )


def _fewer_than_asked(result: Result, asked: int) -> str:
    if abilities(result.toolchain).is_program:
        return (
            f"The program had at most {result.safe_threads:,} of its {asked:,} threads at work at "
            "once, so this holds for no more."
        )
    return (
        f"Of {asked:,} threads, at most {result.safe_threads:,} were ever at work at once, so "
        "this holds for no more. Longer compiles or a larger budget would raise that."
    )


def _own_lock(stock: ModeResult | None, erring: Collection[Mode]) -> Iterator[str]:
    if stock and ("stock" in erring or stock.overlapped):
        yield (
            f"llvmlite's own lock does not protect Python callers: with it on, {stock.failures:,} "
            f"of {stock.compiles:,} compiles failed and {stock.overlapped:,} overlapped."
        )
    elif stock:
        yield (
            "llvmlite's own lock already protects Python callers: with it on, "
            f"none of {stock.compiles:,} compiles overlapped or failed."
        )


def _held_back(result: Result, conclusion: Conclusion) -> str:
    busy = f"The threads kept {conclusion.busy_cores:.1f} of {count(result.cores, 'core')} busy. "
    is_a_sign = result.modes and round(conclusion.busy_cores) <= 1
    return (
        f"{busy if is_a_sign else ''}The GIL may be all that keeps the function's native "
        "code apart, so callers in C++ or on free-threaded Python could still race: test that "
        "code as --llvm LIBRARY:SYMBOL."
    )


def with_second_opinion(result: Result, second: Result) -> Result:
    """Add to ``result`` the verdict of ``second``, a rerun that ignored the suggested names."""
    if second.verdict is None:
        return result
    errors = tuple(finding for finding in second.findings if finding.severity == "error")
    hid_a_fault = errors and result.verdict in ("no-race-found", "inconclusive")
    if hid_a_fault or (second.exit_code and not result.exit_code):
        note = f"Generated names were ignored: {_ignoring(result)}."
        return replace(second, advice=(*second.advice, note), caveats=(*second.caveats, note))
    text = f"With those names ignored, the verdict is {second.verdict}"
    if second.verdict == "no-race-found":
        text += f" at up to {count(second.safe_threads or 0, 'thread')}"
    added = (f"{text} (basis: {second.basis}).", *second.advice)
    return replace(
        result,
        findings=(*result.findings, *errors),
        advice=(*result.advice, *added),
        caveats=(*result.caveats, *added),
    )
