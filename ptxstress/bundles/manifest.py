"""``bundle.json``. Every later release must read version 1: add fields only with defaults."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from ptxstress.bundles import migrations
from ptxstress.model.backtraces import Backtrace
from ptxstress.model.diagnostics import Diagnostic
from ptxstress.model.errors import InputError, UsageError
from ptxstress.model.results import Outcome
from ptxstress.model.schedule import NEW_THREAD, PYTHON, USED_THREADS, Schedule
from ptxstress.model.settings import MAX_PROCESSES, MAX_THREADS, CompileOptions, Settings
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial

MANIFEST = "bundle.json"
SCHEMA_VERSION = 1
BASELINE, OUTPUT, STDERR = "baseline.ptx", "output.ptx", "stderr.txt"

_MOST = 10**12
_ADDRESSES, _LARGEST_BLOCK = 2**47, 2**33
_LONGEST_BATCH = 10**7
_LONGEST_TIMEOUT = 10**9
_FILE_NAME = re.compile(r"[\w-][\w.-]*(/(?!\.\.?(/|$))[^/\0\ud800-\udfff]+)*", re.ASCII)
_NOT_IN_A_WORD = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_NUMBERS = re.compile(r"\[\n[\d,\s]+\]")


class Damaged(Exception):
    """The message says what is wrong with a bundle, and can follow "is damaged:"."""


@dataclass(frozen=True)
class ModuleEntry:
    file: str
    path: str
    """Its name in the run that left the bundle."""
    probe: bool = False
    passes: str | None = None
    salted: bool = False
    is_ir: bool = True


@dataclass(frozen=True)
class Failure:
    """What happened to the first module."""

    outcome: Outcome
    kind: str
    message: str | None = None
    diagnostics: tuple[Diagnostic, ...] = ()
    in_flight: tuple[int, ...] = ()
    backtraces: tuple[Backtrace, ...] = ()


@dataclass(frozen=True)
class Rate:
    failures: int
    compiles: int


@dataclass(frozen=True)
class Manifest:
    kind: str
    summary: str
    fault: Failure
    rate: Rate
    toolchain: Toolchain
    options: CompileOptions
    validators: tuple[str, ...]
    timeout: float | None
    modules: tuple[ModuleEntry, ...]
    schedule: Schedule | None
    trial: Trial | None
    files: dict[str, str]
    """The SHA-256 of every other file."""
    ignore_names: tuple[str, ...] = ()
    folder: str | None = None


def encode(manifest: Manifest) -> bytes:
    """JSON in which a step that only compiles is just its module's number."""
    document = {"schema_version": SCHEMA_VERSION, **asdict(manifest)}
    if manifest.trial:
        document["trial"]["deck"] = [
            [step.module if step == Step(step.module) else asdict(step) for step in tier]
            for tier in manifest.trial.deck
        ]
    text = json.dumps(document, indent=2)
    return (_NUMBERS.sub(lambda found: json.dumps(json.loads(found[0])), text) + "\n").encode()


def decode(text: str, folder: str) -> Manifest:
    """Raises Damaged, or InputError if a newer release wrote the bundle in ``folder``."""
    import msgspec

    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Damaged(f"{MANIFEST} is not valid JSON ({error})") from None
    version = document.get("schema_version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise Damaged(f"{MANIFEST} has no valid schema_version")
    if version > SCHEMA_VERSION:
        raise InputError(
            f"the bundle {folder} is from a newer release (schema version {version}, and this one "
            f"reads up to {SCHEMA_VERSION}); upgrade ptxstress"
        )
    _expand_steps(document.get("trial"))
    try:
        migrations.migrate_schedule(document)
        manifest = msgspec.convert(document, Manifest)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Damaged(f"in {MANIFEST}: {str(error).replace('`$.', '`')[:300]}") from None
    for problem in _problems(manifest):
        raise Damaged(f"in {MANIFEST}: {problem}")
    return manifest


def _expand_steps(trial: Any) -> None:
    deck = trial.get("deck") if isinstance(trial, dict) else None
    for tier in deck if isinstance(deck, list) else ():
        if isinstance(tier, list):
            tier[:] = [{"module": step} if type(step) is int else step for step in tier]


def _problems(manifest: Manifest) -> Iterator[str]:
    """What is well typed but cannot be."""
    if not manifest.modules:
        yield "it lists no module"
    if len({(entry.path, entry.passes) for entry in manifest.modules}) < len(manifest.modules):
        yield "two modules have the same path"
    needed = [BASELINE, *(entry.file for entry in manifest.modules)]
    for name in (*needed, *manifest.files):
        if not _FILE_NAME.fullmatch(name):
            yield f"{name[:100]!r} is not the name of a file inside the bundle"
        if name not in manifest.files:
            yield f"{name} has no checksum"
    if manifest.toolchain.kind is None or not manifest.toolchain.spec:
        yield "it names no toolchain"
    toolchain, settings = manifest.toolchain, manifest.options
    steps = [step for tier in manifest.trial.deck for step in tier] if manifest.trial else []
    words = [toolchain.spec, toolchain.library, settings.cpu, settings.features, settings.passes]
    words += [word for step in steps for word in (step.passes, *step.llvm_options)]
    words += [
        *settings.cache_dirs,
        *settings.real_dirs,
        manifest.folder,
        *(entry.passes for entry in manifest.modules),
    ]
    for word in (*words, *settings.llvm_options):
        if word and _NOT_IN_A_WORD.search(word):
            yield f"{word[:100]!a} cannot be passed to a compiler"
    if manifest.fault.outcome == "identical":
        yield "it records no fault"
    if trial := manifest.trial:
        if not any(step.action == "compile" for step in steps):
            yield "its trial compiles nothing"
        if (trial.cold or trial.in_process) and trial.batch is None:
            yield "its trial starts cold or compares within a process, but has no batch"
    elif not manifest.schedule:
        yield "it has neither a trial nor a schedule"
    if (one := manifest.schedule) and one.first.thread == one.second.thread != NEW_THREAD:
        yield "its schedule has both compiles on one thread"
    for name, value, lowest, highest in _ranges(manifest):
        if value is not None and not lowest <= value <= highest:
            yield f"{name} must be between {lowest:,} and {highest:,}, not {str(value)[:30]}"
    try:
        options = asdict(manifest.options)
        options |= {"validators": manifest.validators, "ignore_names": manifest.ignore_names}
        Settings(**options, timeout=manifest.timeout)
    except UsageError as error:
        yield str(error)


def _ranges(manifest: Manifest) -> Iterator[tuple[str, float | None, int, int]]:
    indices = list(manifest.fault.in_flight)
    yield "rate.compiles", manifest.rate.compiles, 0, _MOST
    yield "rate.failures", manifest.rate.failures, 0, manifest.rate.compiles
    yield "timeout", manifest.timeout, 0, _LONGEST_TIMEOUT
    if trial := manifest.trial:
        indices += [step.module for tier in trial.deck for step in tier]
        indices += trial.warm_up
        for stall in {step.stall for tier in trial.deck for step in tier}:
            yield "a step's stall", stall, 0, _MOST
        yield "trial.count", trial.count, 1, _MOST
        yield "trial.threads", trial.threads, 1, MAX_THREADS
        yield "trial.processes", trial.processes, 1, MAX_PROCESSES
        yield "trial.threads × trial.processes", trial.threads * trial.processes, 1, MAX_THREADS
        yield "trial.batch", trial.batch, 1, _LONGEST_BATCH
        yield "trial.respawn", trial.respawn, 1, _MOST
    if schedule := manifest.schedule:
        indices += schedule.modules
        yield from _schedule_ranges(schedule)
    for index in indices:
        yield "a module's number", index, 0, len(manifest.modules) - 1


def _schedule_ranges(schedule: Schedule) -> Iterator[tuple[str, float | None, int, int]]:
    yield "schedule.rounds", schedule.rounds, 0, _LONGEST_BATCH
    yield "schedule.threads", schedule.threads, 0, MAX_THREADS
    yield "schedule.times", schedule.times, 1, _LONGEST_BATCH
    for each in (schedule.first, schedule.second, *schedule.warm_up):
        yield "a compile's job", each.module, 0, _LONGEST_BATCH
        yield "a compile's thread", each.thread, NEW_THREAD, max(USED_THREADS)
    places = [schedule.variable.place] if schedule.variable else []
    if schedule.variable:
        yield "the size of schedule.variable", schedule.variable.size, 1, _MOST
    for preemption in schedule.preemptions:
        places += filter(None, [preemption.instruction, preemption.caller])
        yield "a preemption's hit", preemption.hit, 1, _MOST
        yield "a preemption's address", preemption.address, 0, _ADDRESSES
    for place in places:
        yield (
            "an offset in the schedule",
            place.offset,
            0,
            2**63 if place.library == PYTHON else _ADDRESSES,
        )
    for published in schedule.published:
        yield "a published address", published.address, 0, _ADDRESSES
        yield "a published size", published.size, 1, _LARGEST_BLOCK
        yield "a published ordinal", published.ordinal, 0, _MOST
