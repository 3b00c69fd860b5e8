"""Results built by hand, for the tests of reports."""

from dataclasses import replace

from ptxstress.model.diagnostics import Diagnostic, Hunk, HunkLine
from ptxstress.model.module import ModuleStatus
from ptxstress.model.results import (
    OUTCOMES,
    Comparison,
    Finding,
    ModeResult,
    Recommendation,
    Result,
    Span,
)
from ptxstress.model.settings import Settings
from ptxstress.model.shared_state import Access, Audit, Interleaving, SharedState
from ptxstress.model.toolchain import Toolchain

HOSTILE = (
    "<script>document.title='hit'</script><img src=x onerror=alert(1)>\"'&amp;]]>-->{{7*7}}"
    "\x00\x07\x1b[31m\r\n\u202e\ufffe\udcffé"
)
SPELT_OUT = (
    "<script>document.title='hit'</script><img src=x onerror=alert(1)>\"'&amp;]]>-->{{7*7}}"
    r"\x00\x07\x1b[31m\r\n\u202e\ufffe\udcffé"
)
PROBE = "probe:indirect-calls.ll"


def mode(name, workers, compiles=400, seconds=1.0, **outcomes):
    counts = dict.fromkeys(OUTCOMES, 0) | outcomes
    counts["identical"] = compiles - sum(outcomes.values())
    overlapped = compiles if name == "threads" else 0
    timing = 1 / seconds, (0.95 / seconds, 1 / seconds), workers if overlapped else 1
    return ModeResult(name, workers, compiles, overlapped, seconds, counts, seconds, *timing)


def used(*paths):
    return tuple(ModuleStatus(path, path.startswith("probe:"), "used") for path in paths)


def excluded(path, reason="it does not parse"):
    return ModuleStatus(path, False, "excluded", reason)


def finding(path="a.ll", text="prototype_8", **changes):
    """The known race, with `text` wherever a compiler or a user has a say."""
    lines = (
        HunkLine(" ", 40, 40, "\t.param .b32 retval0;"),
        HunkLine("-", 41, None, "\tcall (retval0), %rd1, prototype_0;"),
        HunkLine("+", None, 41, f"\tcall (retval0), %rd1, {text};"),
        HunkLine("+", None, 42, "\tret;"),
    )
    accesses = (Access("A", "reads", text, 7), Access("B", "writes", text, 8, times=2))
    found = Finding(
        "unknown-prototype",
        "error",
        f"unknown prototype in 12 compiles of {path}",
        12,
        path,
        f"out/0001/{text}",
        modules=(path,),
        diagnostics=(Diagnostic("symbols", "error", 41, f"Unknown symbol {text}", "unknown"),),
        hunks=(Hunk(text, lines),),
        notes=(f"a note on {text}",),
        cause=f"counter, accessed by {text}",
        interleaving=Interleaving(text, accesses),
    )
    return replace(found, **changes)


def clean(version="22.1.0", spec=None, **changes):
    """A row that found no race. Its spec is its major version, unless given."""
    spec = spec or version.partition(".")[0]
    result = Result(
        Toolchain(spec, "libllvm", f"/opt/libLLVM-{spec}.so", "ab" * 32, version),
        Settings(threads=(2, 16), cpu="sm_70", opt=2),
        seed=41,
        cores=2,
        verdict="no-race-found",
        safe_threads=16,
        modules=used("a.ll", "b.ll", PROBE),
        modes=_modes(invalid=0),
        audit=Audit("complete", 4, 4, modules=("a.ll", PROBE)),
        advice=("Nothing here calls for a global compile lock.",),
        evidence=("800 compiles overlapped.",),
        recommendation=Recommendation("threads", 2, 2.0),
        timeline=tuple(Span(n, n / 1000, n / 100, "a.ll", "identical") for n in (1, 2)),
        machine="build-host",
        basis="traced",
        optimiser="default<O2>",
    )
    return replace(result, **changes)


def racy(version="9.0.1", spec=None, **changes):
    result = clean(
        version,
        spec,
        verdict="lock-needed",
        safe_threads=1,
        modes=_modes(invalid=6),
        findings=(finding(),),
        shared_state=(SharedState("counter", "libLLVM.so", ("LowerCall",), "racy"),),
        advice=("Hold one mutex around optimising and emitting.",),
        recommendation=Recommendation("processes", 2, 1.7),
        lock_helps=True,
        lock_scope="emit",
    )
    timeline = (*result.timeline, Span(0, 0.0, 0.015, "a.ll", "invalid"))
    return replace(result, **{"timeline": timeline, **changes})


def leaky(version="19.1.7", **changes):
    leak = finding(kind="state-leak", summary="compiling b.ll and then a.ll breaks a.ll")
    facts = {"verdict": "state-leak", "findings": (leak,), "lock_helps": False}
    return racy(version, **{"safe_threads": None, "recommendation": None, **facts, **changes})


def inconclusive(version="15.0.7", **changes):
    facts = {"verdict": "inconclusive", "advice": ("Raise --compiles or --time.",)}
    return clean(version, **{"safe_threads": None, "recommendation": None, **facts, **changes})


def broken(spec="17", error="the download failed"):
    """A row whose toolchain could not be had."""
    return Result(Toolchain(spec), Settings(threads=(2, 16)), 41, 2, None, error=error)


def hostile(text=HOSTILE):
    """A racy row with `text` in every field that comes from outside."""
    return racy(
        toolchain=Toolchain(text, "libllvm", f"/opt/{text}", text, "9.0.1"),
        settings=Settings(cpu=text, passes=text, llvm_options=(text,)),
        modules=(*used(text), excluded(f"x{text}", text)),
        findings=(finding(text, text),),
        shared_state=(SharedState(text, text, (text,), "racy"),),
        advice=(text,),
        evidence=(text,),
        timeline=(Span(0, 0.0, 0.01, text, "invalid"),),
        machine=text,
    )


def comparison(*results, interrupted=False):
    return Comparison(results, interrupted)


def sixteen():
    odd = {15: inconclusive(), 17: broken(), 19: leaky()}
    odd[12] = clean("12.0.1", modules=(*used("a.ll", PROBE), excluded("b.ll")))
    usual = {major: (racy if major < 12 else clean)(f"{major}.0.1") for major in range(8, 24)}
    return comparison(*(usual | odd).values())


def _modes(invalid):
    return (
        mode("serial", 1),
        mode("threads", 2, seconds=0.5, invalid=invalid),
        mode("threads", 16, seconds=0.55, invalid=invalid),
        mode("locked", 16, seconds=1.05),
        mode("processes", 2, seconds=0.6),
    )
