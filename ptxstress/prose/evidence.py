"""What a verdict rests on and what it cannot see, in sentences."""

import sysconfig
from collections.abc import Iterator

from ptxstress.judgement.statistics import CONFIDENCE, ENOUGH_OVERLAP_EACH
from ptxstress.model.conclusion import Bound, Conclusion
from ptxstress.model.evidence import Condition, Evidence
from ptxstress.model.module import own_or_probes
from ptxstress.model.results import Result
from ptxstress.model.words import count, join

_QUIET_MACHINE = 0.8


def sentences(result: Result, evidence: Evidence, conclusion: Conclusion) -> Iterator[str]:
    able = evidence.abilities
    if conclusion.bound:
        yield _stress(result, evidence, conclusion.bound)
    if result.verdict == "no-race-found":
        yield from _blind_spots(evidence)
    if hidden := evidence.hidden_caches:
        yield f"The cache in {join(hidden)} was full, so it was hidden; its files are as they were."
    yield from _tracing(result, evidence)
    if able.takes_target and not able.has_stages:  # a machine may have several such libraries
        yield f"The library is {result.toolchain.library}."
    if result.optimiser:
        yield f"Modules were compiled as they are, and after {result.optimiser}."
    # Controls are left out, since their time includes forks.
    serial = evidence.totals.get(Condition("serial", 1))
    share = serial.cpu_seconds / serial.seconds if serial and serial.seconds else 1.0
    if share < _QUIET_MACHINE and evidence.is_timed and not able.is_users_code:
        yield f"The speeds are rough: on a busy machine, serial got {share:.0%} of a core."
    if result.validators:
        yield f"Checked by {join([*result.validators, 'the diff against the serial baseline'])}."


def _stress(result: Result, evidence: Evidence, bound: Bound) -> str:
    own = own_or_probes(result.used)
    overlapped = sum(module.threaded.overlapped for module in own)
    runs = sum(its.runs for each, its in evidence.totals.items() if each.setup == "threads")
    processes = count(runs, "process")
    text = f"{count(overlapped, 'compile')} of {'the probes' if own[0].probe else 'your modules'}"
    if any(lock.queues_compiles for lock in result.locks):
        text += " queued for the compiler's own lock, which is no overlap, and none broke."
    elif evidence.abilities.is_program:
        text = f"{count(overlapped, 'file')} came from threads that were at work side by side, "
        text += f"in {count(runs, 'run')}, and none broke."
    else:
        text += f" overlapped in {processes} on {count(result.cores, 'core')}, and none broke."
    if result.basis == "traced" and bound.overlapped < ENOUGH_OVERLAP_EACH:
        return f"{text} That is only a cross-check, and the verdict rests on the search."
    weakest = f"The weakest module, {bound.path}, had {bound.overlapped:,}"
    weakest += " in the less tested of its two variants" * bound.is_one_variant
    if not bound.overlapped:
        return f"{text} {weakest}, and rests on its trace."
    return (
        f"{text} {weakest}, which puts its failure rate under {100 * bound.rate:.2g}% at "
        f"{CONFIDENCE:.0%} confidence: a guide only, since compiles in one process are correlated."
    )


def _has_gil() -> bool:
    return not sysconfig.get_config_var("Py_GIL_DISABLED")


def _blind_spots(evidence: Evidence) -> Iterator[str]:
    if any(condition.in_process for condition in evidence.totals):
        yield (
            "Outputs that vary between processes were compared within each, so a race that spoils "
            "a whole process and leaves the PTX valid cannot be seen."
        )
    if obstacle := evidence.no_view:
        yield (
            f"The compiler had no private view of the files, since {obstacle}. So a cache on disk "
            "that was full, or that the baselines filled, would hide a race."
        )
    if evidence.has_a_disk_cache:
        yield (
            "A cache on disk answers repeats, so under stress only each thread's first compile was "
            "counted, and the speeds are mostly those of the cache."
        )


def _tracing(result: Result, evidence: Evidence) -> Iterator[str]:
    audit, is_program = result.audit, evidence.abilities.is_program
    if audit.status == "unavailable":
        alone = ", so the evidence is stress alone" if result.modes else ""
        bug = " (a bug in ptxstress)" if evidence.trace.gap == "bug" else ""
        yield f"Tracing is unavailable{bug}{alone}: {audit.reason}."
    elif audit.status == "off" and result.verdict == "no-race-found":
        yield "Tracing was off, so the evidence is stress alone."
    elif audit.status != "off":
        searched = f"{audit.covered:,} of {count(audit.total, 'forced schedule')}"
        gap = f" ({audit.reason})" if audit.reason else ""
        paths = f"paths that {'these jobs' if is_program else 'these modules'} never take"
        unseen = [*(part.what for part in result.unwatched), paths]
        traced = "the program" if is_program else count(len(set(audit.modules)), "module")
        yield (
            f"Traced {traced} and ran {searched}{gap}. Tracing does not see {', or '.join(unseen)}."
        )
        if audit.history and not is_program and result.verdict == "no-race-found":
            compiles = count(audit.history, "compile")
            yield f"It may also miss what a process only does after more than {compiles}."
        if any(state.memory == "python" for state in result.shared_state) and _has_gil():
            yield "Python's code was only switched where the GIL allows it."
