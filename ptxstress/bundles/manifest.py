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
from ptxstress.model.schedule import NEW_THREAD, Schedule
from ptxstress.model.settings import MAX_THREADS, CompileOptions, Settings
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.trial import Step, Trial

MANIFEST = "bundle.json"
SCHEMA_VERSION = 1
BASELINE, OUTPUT, STDERR = "baseline.ptx", "output.ptx", "stderr.txt"

_FILE_NAME = re.compile(r"[\w-][\w.-]*(/(?!\.\.?(/|$))[^/\0\ud800-\udfff]+)*", re.ASCII)
_NOT_IN_A_WORD = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_NUMBERS = re.compile(r"\[\n[\d,\s]+\]")


class Damaged(Exception):
    """The message says what is wrong with a bundle, and can follow "is damaged:"."""


@dataclass(frozen=True)
class ModuleEntry:
    file: str
    path: str
    """The module's path in the run that wrote the bundle."""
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
    """The manifest as JSON. A step that only compiles is written as just its module's number."""
    document = {"schema_version": SCHEMA_VERSION, **asdict(manifest)}
    if manifest.trial:
        document["trial"]["deck"] = [
            [step.module if step == Step(step.module) else asdict(step) for step in tier]
            for tier in manifest.trial.deck
        ]
    text = json.dumps(document, indent=2)
    return (_NUMBERS.sub(lambda found: json.dumps(json.loads(found[0])), text) + "\n").encode()


def decode(text: str, folder: str) -> Manifest:
    """Parse and check a manifest. Raises Damaged, or InputError if a newer release wrote it."""
    import msgspec

    from ptxstress.bundles.bounds import Bounds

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
        msgspec.convert(asdict(manifest), Bounds)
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
    """Yield each way in which a manifest with the right types is still invalid."""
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
        if trial.threads * trial.processes > MAX_THREADS:
            yield f"trial.threads × trial.processes is greater than {MAX_THREADS:,}"
    elif not manifest.schedule:
        yield "it has neither a trial nor a schedule"
    if (one := manifest.schedule) and one.first.thread == one.second.thread != NEW_THREAD:
        yield "its schedule has both compiles on one thread"
    if one and one.holds_first_thread and not one.threads:
        yield "its schedule holds up the first thread, but is not for a program"
    if manifest.rate.failures > manifest.rate.compiles:
        yield "rate.failures is greater than rate.compiles"
    numbers = [*manifest.fault.in_flight, *(step.module for step in steps)]
    for number in (*numbers, *(trial.warm_up if trial else ()), *(one.modules if one else ())):
        if number not in range(len(manifest.modules)):
            yield f"a module's number is {str(number)[:30]}, and there is no such module"
    try:
        options = asdict(manifest.options)
        options |= {"validators": manifest.validators, "ignore_names": manifest.ignore_names}
        Settings(**options, timeout=manifest.timeout)
    except UsageError as error:
        yield str(error)
