"""The words for a result that every format shares. They are plain text, not yet escaped."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from ptxstress.compilers.registry import abilities
from ptxstress.model.hazard_results import ToolchainHazards
from ptxstress.model.results import Comparison, ModeResult, Recommendation, Result
from ptxstress.model.settings import mode_label
from ptxstress.model.shared_state import Access
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.words import count, join

PARTIAL = "Interrupted: these results are partial."


def toolchain_name(toolchain: Toolchain) -> str:
    """``LLVM 9.0.1``, ``llvmlite==0.36.0 (LLVM 10.0.1)``, ``nvvm``."""
    version = toolchain.llvm_version
    if abilities(toolchain).takes == "calls" and toolchain.release:
        return f"the whole pipeline of {toolchain.release}"
    if version is None:
        return toolchain.spec
    if f"{version}.".startswith(f"{toolchain.spec}."):
        return f"LLVM {version}"
    if toolchain.spec == "llvmlite" and toolchain.release:
        return f"llvmlite {toolchain.release} (LLVM {version})"
    return f"{toolchain.spec} (LLVM {version})"


def library_name(toolchain: Toolchain) -> str:
    """The file that was tested, or the function."""
    able = abilities(toolchain)
    if toolchain.library is None or (able.is_users_code and not able.is_program):
        return toolchain_name(toolchain) if able.takes == "calls" else toolchain.spec
    return PurePath(toolchain.ran or toolchain.library).name


def setup_name(setup: ModeResult | Recommendation) -> str:
    return mode_label(setup.mode, setup.workers)


def compile_settings(result: Result | ToolchainHazards) -> str:
    """``sm_70 -O2 +ptx70``; empty for a function, which has none."""
    settings = result.settings
    level = None if settings.opt is None else f"-O{settings.opt}"
    parts = (settings.cpu, level, settings.features, settings.passes, *settings.llvm_options)
    return " ".join(filter(None, parts))


def module_counts(result: Result | ToolchainHazards) -> str:
    """``24 modules + 4 probes, 1 excluded``."""
    probes = sum(module.probe for module in result.modules)
    sorts = ((len(result.modules) - probes, "module"), (probes, "probe"))
    text = " + ".join(count(number, noun) for number, noun in sorts if number)
    return f"{text}, {len(result.excluded):,} excluded" if result.excluded else text


def headline(result: Result | ToolchainHazards) -> str:
    """``LLVM 9.0.1 · sm_70 -O2 · 24 modules + 4 probes · 2 cores · seed 41``."""
    parts = (
        toolchain_name(result.toolchain),
        compile_settings(result),
        module_counts(result),
        count(result.cores, "core"),
        f"seed {result.seed}",
    )
    return " · ".join(filter(None, parts))


def verdict_words(result: Result) -> str:
    """``LOCK NEEDED``."""
    return (result.verdict or "could not run").replace("-", " ").upper()


def verdict_subject(result: Result) -> str:
    """What follows the verdict's words: ``for libLLVM-9.so (basis: traced, 1 warning).``"""
    warnings = sum(finding.severity == "warning" for finding in result.findings)
    remarks = [f"basis: {result.basis}"] if result.basis else []
    remarks += [f"{count(len(result.excluded), 'module')} excluded"] if result.excluded else []
    remarks += [count(warnings, "warning")] if warnings else []
    text = f"for {library_name(result.toolchain)}"
    if result.verdict == "no-race-found":
        text += f" at up to {count(result.safe_threads or 0, 'thread')}"
    if result.python_callers_only:
        text += ", only for Python callers"
    if result.toolchain.ran:
        text += f"; {PurePath(str(result.toolchain.library)).name} was not called"
    return f"{text} ({', '.join(remarks)})." if remarks else f"{text}."


def failing_on(result: Result) -> str:
    return f"Failing, as --fail-on asks, on {join(result.failed_on)}."


def recommended(setup: Recommendation) -> str:
    """``processes ×2``, ``a lock, with threads ×16``."""
    return f"a lock, with threads ×{setup.workers}" if setup.mode == "locked" else setup_name(setup)


def throughput(mode: ModeResult) -> str:
    """Compiles per second: ``1,250``, ``2.5``."""
    return f"{mode.per_second:,.{0 if mode.per_second >= 10 else 1}f}"


def failure_rate(mode: ModeResult) -> str:
    """``100%``, ``0.063%``. One failure never rounds to ``0%``."""
    percent = 100 * mode.failures / mode.compiles
    return f"{percent:.0f}%" if percent >= 10 else f"{percent:.2g}%"


def access(step: Access) -> str:
    """``reads 12 (×2) in LowerCall``, or with a symbol ``reads count = 12 in LowerCall``."""
    parts = (step.symbol and step.symbol.rpartition("::")[2], step.value)
    what = " = ".join(str(part) for part in parts if part is not None)
    times = f" (×{step.times})" if step.times > 1 else ""
    line = f" ({step.location.rpartition('/')[2]})" if step.location else ""
    deed = f"{step.action} {what}".rstrip()
    return f"{deed}{times} in {step.function.rpartition('::')[2]}{line}"


def comparison_headline(results: Sequence[Result]) -> str:
    """A line like ``headline``, with what all rows of a comparison have in common."""
    fullest = max(results, key=lambda result: len(result.modules))
    settings = {compile_settings(result) for result in results if not result.error}
    parts = (
        settings.pop() if len(settings) == 1 else "",
        module_counts(fullest).partition(",")[0],
        f"{join(list(map(str, fullest.settings.levels)))} threads",
        join([count(cores, "core") for cores in sorted({r.cores for r in results} - {0})]),
        f"seed {fullest.seed}",
    )
    return " · ".join(filter(None, parts))


def caveats(comparison: Comparison) -> Iterator[str]:
    """Yield a sentence for each limit that applies to the whole comparison."""
    results = [result for result in comparison.results if result.modes]
    cores = min((result.cores for result in results), default=0)
    if results and cores < results[0].settings.levels[-1]:
        yield (
            f"With {count(cores, 'core')}, this machine has too few to tell how more than "
            f"{count(cores, 'worker')} would scale; measure speed where you deploy."
        )
