"""What a result means for a build, and what it rests on, in sentences."""

from collections.abc import Iterator
from dataclasses import replace

from ptxstress.compilers.registry import abilities
from ptxstress.judgement.statistics import upper_bound
from ptxstress.model.results import ModeResult, Recommendation, Result
from ptxstress.model.settings import Mode
from ptxstress.model.words import count, join

_AS_FAST = 0.95
"""Within this much of the best speed, the simpler set-up is recommended."""
_ONE_CORE = 1.15
_MOSTLY_COMPUTING = 0.5
_QUIET_MACHINE = 0.8


def advise(result: Result) -> Result:
    """Add the recommendation, the advice and the evidence to a result that has its verdict."""
    result = replace(result, recommendation=_recommend(result))
    advice = (
        *_probes_only(result),
        *_cure(result),
        *_locks(result),
        *result.advice,
        *_no_parallelism(result),
    )
    return replace(result, advice=advice, evidence=(*_evidence(result), *result.evidence))


def beyond_recommendation(result: Result) -> list[str]:
    """The advice that the recommendation does not stand for: all of it, if there is none."""
    covered = set(_cure(result)) if result.recommendation else set()
    return [sentence for sentence in result.advice if sentence not in covered]


def widest(result: Result, name: Mode) -> ModeResult | None:
    """The mode at its highest number of workers."""
    return next((mode for mode in reversed(result.modes) if mode.mode == name), None)


def _errors(result: Result, mode: ModeResult) -> int:
    """The mode's failures, less those that only a nondeterministic module explains."""
    has_errors = any(finding.severity == "error" for finding in result.findings)
    return mode.failures if has_errors else 0


def _recommend(result: Result) -> Recommendation | None:
    safe = {
        "no-race-found": ("serial", "threads", "processes"),
        "lock-needed": ("locked", "processes"),
    }.get(str(result.verdict), ())
    timed = [m for m in result.modes if m.mode in safe and m.speedup and not _errors(result, m)]
    if len(timed) < 2:  # the only one measured is not thereby the fastest
        return None
    best = max(mode.speedup or 0 for mode in timed)
    chosen = next(mode for mode in timed if (mode.speedup or 0) >= _AS_FAST * best)
    return Recommendation(chosen.mode, chosen.workers, chosen.speedup)


def _speed(mode: ModeResult | None, unit: str = "") -> str:
    return f" ({mode.speedup:.1f}×{unit})" if mode and mode.speedup else ""


def _cure(result: Result) -> Iterator[str]:
    locked, processes = widest(result, "locked"), widest(result, "processes")
    guarded = "each call" if abilities(result.toolchain).is_python else "optimising and emitting"
    if result.verdict == "state-leak":
        yield "A lock will not help, nor will a process pool: use a fresh process for each compile."
    elif result.verdict == "lock-needed":
        lock = f"Hold one mutex around {guarded}{_speed(locked, ' serial speed')}"
        if processes and _errors(result, processes):
            yield f"{lock}. Processes failed too."
        else:
            yield f"{lock}, or use processes{_speed(processes)}."
    elif result.verdict == "no-race-found":
        speeds = [
            f"{name} {mode.speedup:.1f}×"
            for name, mode in (
                ("threads", widest(result, "threads")),
                ("a global lock", locked),
                ("processes", processes),
            )
            if mode and mode.speedup
        ]
        speed = f" Speed against serial: {', '.join(speeds)}." if speeds else ""
        yield f"Nothing here calls for a global compile lock.{speed}"


def _probes_only(result: Result) -> Iterator[str]:
    own = {module.path for module in result.used if not module.probe}
    errors = [finding for finding in result.findings if finding.severity == "error"]
    if own and errors and all(own.isdisjoint(finding.modules) for finding in errors):
        yield "Only the built-in probes failed; your own modules did not."


def _locks(result: Result) -> Iterator[str]:
    """What a lock leaves uncured, and whether llvmlite's own is enough."""
    if result.verdict == "lock-needed" and result.lock_helps is False:
        yield "Some failures remain even under the lock: see the other errors above."
    stock = widest(result, "stock")
    if stock is None or result.verdict not in ("lock-needed", "no-race-found"):
        return
    if _errors(result, stock) or stock.overlapped:
        yield (
            f"llvmlite's own lock does not protect Python callers: with it on, {stock.failures:,} "
            f"of {stock.compiles:,} compiles failed and {stock.overlapped:,} overlapped."
        )
    else:
        yield (
            "llvmlite's own lock already protects Python callers: with it on, "
            f"none of {stock.compiles:,} compiles overlapped or failed{_speed(stock)}."
        )


def _no_parallelism(result: Result) -> Iterator[str]:
    threads, serial = widest(result, "threads"), widest(result, "serial")
    if not threads or not threads.seconds or threads.workers < 2 or result.cores < 2:
        return
    # A function that mostly waits, as for a child process, uses no core however well it overlaps.
    if serial and serial.cpu_seconds < _MOSTLY_COMPUTING * serial.seconds:
        return
    busy = threads.cpu_seconds / threads.seconds
    if busy < _ONE_CORE and abilities(result.toolchain).is_python:
        yield (
            f"The compiles did not run in parallel: {threads.workers} threads kept {busy:.1f} of "
            f"{result.cores} cores busy (CPU time over wall time). The GIL or a lock of the "
            "function's own holds them back, unless the machine was busy."
        )


def _evidence(result: Result) -> Iterator[str]:
    levels = [mode for mode in result.modes if mode.mode == "threads"]
    if result.verdict == "no-race-found" and levels:
        overlapped = sum(mode.overlapped for mode in levels)
        yield (
            f"{count(overlapped, 'compile')} overlapped on {count(result.cores, 'core')} and none "
            f"broke, which puts the failure rate under {100 * upper_bound(overlapped):.2g}% at 95% "
            "confidence: a guide only, since compiles in one process are correlated."
        )
    if result.verdict == "no-race-found" and any(
        finding.kind == "nondeterministic" for finding in result.findings
    ):
        yield "In a nondeterministic module, a race that leaves the PTX valid cannot be seen."
    audit = result.audit
    searched = f"{audit.covered:,} of {count(audit.total, 'forced schedule')}"
    if audit.status == "unavailable":
        alone = ", so the evidence is stress alone" if result.modes else ""
        yield f"Tracing is unavailable{alone}: {audit.reason}."
    elif audit.status == "off" and result.verdict == "no-race-found":
        yield "Tracing was off, so the evidence is stress alone."
    elif audit.status != "off":
        gap = f" ({audit.reason})" if audit.reason else ""
        yield (
            f"Traced {count(len(audit.modules), 'module')} and ran {searched}{gap}. Tracing cannot "
            "see state reached only on the heap, or on paths that these modules never take."
        )
    serial = widest(result, "serial")
    share = serial.cpu_seconds / serial.seconds if serial and serial.seconds else 1.0
    if share < _QUIET_MACHINE and not abilities(result.toolchain).is_python:
        yield f"The speeds are rough: on a busy machine, serial got {share:.0%} of a core."
    if result.validators:
        yield f"Checked by {join([*result.validators, 'the diff against the serial baseline'])}."
