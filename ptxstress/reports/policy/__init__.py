"""The lock policy, as a file that a build can include: a header, a CMake file or a module."""

from collections.abc import Iterator
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined

from ptxstress.judgement.policy import decide, fails_despite_lock, lacks_coverage
from ptxstress.model.errors import UsageError
from ptxstress.model.results import Comparison
from ptxstress.model.words import count, join
from ptxstress.reports import phrases
from ptxstress.reports.rows import Row, failures_in, rows

_LANGUAGES = {".h": "c", ".hpp": "c", ".cmake": "cmake", ".py": "python"}
_LONGEST_COMMENT = 400
_CURES = {
    "first-use": "one compile before any thread starts",
    "emit": "one mutex around optimising and emitting",
    "compile": "one mutex around the WHOLE compile, from parsing to disposal",
    "machine": "a lock that all processes share, such as a file lock",
}


def language_of(file: str) -> str:
    """The language for the suffix of ``file``. Raises UsageError for an unknown suffix."""
    if language := _LANGUAGES.get(PurePath(file).suffix.lower()):
        return language
    raise UsageError(f"--policy needs a name that ends in .h, .hpp, .cmake or .py, not {file}")


def render(comparison: Comparison, file: str, shown: Comparison | None = None) -> str:
    """The policy, in ASCII. Users' text appears only in its comments, and cannot end one. They
    describe ``shown``, which has its secrets hidden and so must not decide anything."""
    policy = decide(comparison)
    comments = ["Compile-lock policy, written by ptxstress compare.", "", "Measured:"]
    for row, major in zip(rows((shown or comparison).results), policy.majors, strict=True):
        first, *rest = _measured(row, major)
        comments += [f"  {first}", *(f"    {line}" for line in rest)]
    if comparison.interrupted:
        comments += ["", "The comparison was interrupted, so it clears no version."]
    comments += ["", "A version that was not measured, or not cleared by every row, gets the lock."]
    comments += ["A version is only cleared for the target and the passes that are shown above."]
    if policy.narrowly_locked:
        versions = join([str(major) for major in policy.narrowly_locked])
        comments += [f"With LLVM {versions}, the lock need only cover optimising and emitting."]
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    template = templates.get_template(f"{language_of(file)}.jinja")
    return template.render(policy=policy, comments=list(map(_inert, comments)))


def _measured(row: Row, major: int | None) -> Iterator[str]:
    result, toolchain = row.result, row.result.toolchain
    basis = f", basis: {result.basis}" if result.basis else ""
    stopped = " (interrupted)" if result.interrupted else ""
    yield f"{row.name}: {result.verdict or 'could not run'}{basis}{stopped}"
    if result.error:
        yield result.error
    if major is None:
        yield "Its LLVM version is unknown, so this row clears none."
    if result.verdict == "state-leak":
        yield "A LOCK WILL NOT HELP: a compile fails because of earlier ones in its process."
        yield "Use a fresh process for each compile."
    elif fails_despite_lock(result):
        yield "A LOCK WILL NOT HELP with some of its failures: see the full report."
    if result.lock_scope:
        yield f"Shown to cure it: {_CURES[result.lock_scope]}."
    if result.verdict == "no-race-found" and major is not None and not result.covers_optimiser:
        yield "The optimiser did not run, so this row clears none."
    if gates := lacks_coverage(result):
        yield f"It fails on {join(gates)}, so this row clears none."
    if row.other_modules:
        yield f"Note: it {row.other_modules}."
    if toolchain.sha256:
        yield f"{phrases.library_name(toolchain)}, SHA-256 {toolchain.sha256}"
    if result.on_threads:
        failures, compiles = failures_in(result.on_threads)
        levels = join([str(mode.workers) for mode in result.on_threads])
        yield f"{failures:,} of {count(compiles, 'compile')} failed on {levels} threads"
    if result.modules:
        yield phrases.headline(result).replace(" · ", "; ")


def _inert(line: str) -> str:
    """``line`` with nothing that ends a comment, opens one, or draws a compiler's warning."""
    if len(line) > _LONGEST_COMMENT:
        line = f"{line[:_LONGEST_COMMENT]}..."
    line = line.encode("unicode_escape").decode("ascii")
    return line.replace("*/", "* /").replace("/*", "/ *").replace("??/", "?? /")
