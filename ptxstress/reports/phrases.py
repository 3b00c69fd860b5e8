"""The words for a result that every format shares. They are plain text, not yet escaped."""

from pathlib import PurePath

from ptxstress.model.results import ModeResult, Recommendation, Result
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.words import count


def toolchain_name(toolchain: Toolchain) -> str:
    """``LLVM 9.0.1``, ``llvmlite==0.36.0 (LLVM 10.0.1)``, ``nvvm``."""
    version = toolchain.llvm_version
    if version is None:
        return toolchain.spec
    if f"{version}.".startswith(f"{toolchain.spec}."):
        return f"LLVM {version}"
    return f"{toolchain.spec} (LLVM {version})"


def library_name(toolchain: Toolchain) -> str:
    """The file that was tested, or the function."""
    if toolchain.library is None or toolchain.kind == "function":
        return toolchain.spec
    return PurePath(toolchain.library).name


def setup_name(setup: ModeResult | Recommendation) -> str:
    """``serial``, ``threads ×16``."""
    return setup.mode if setup.mode == "serial" else f"{setup.mode} ×{setup.workers}"


def compile_settings(result: Result) -> str:
    """``sm_70 -O2 +ptx70``; empty for a function, which has none."""
    settings = result.settings
    level = None if settings.opt is None else f"-O{settings.opt}"
    parts = (settings.cpu, level, settings.features, settings.passes, *settings.llvm_options)
    return " ".join(filter(None, parts))


def module_counts(result: Result) -> str:
    """``24 modules + 4 probes, 1 excluded``."""
    probes = sum(module.probe for module in result.modules)
    sorts = ((len(result.modules) - probes, "module"), (probes, "probe"))
    text = " + ".join(count(number, noun) for number, noun in sorts if number)
    return f"{text}, {len(result.excluded):,} excluded" if result.excluded else text


def headline(result: Result) -> str:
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
    """What follows the verdict's words: ``for libLLVM-9.so (1 module excluded, 1 warning).``"""
    warnings = sum(finding.severity == "warning" for finding in result.findings)
    remarks = [f"{count(len(result.excluded), 'module')} excluded"] if result.excluded else []
    remarks += [count(warnings, "warning")] if warnings else []
    text = f"for {library_name(result.toolchain)}"
    if result.verdict == "no-race-found":
        text += f" at up to {count(result.safe_threads or 0, 'thread')}"
    return f"{text} ({', '.join(remarks)})." if remarks else f"{text}."
