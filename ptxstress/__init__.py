"""Stress-test PTX generation for thread safety.

The names in ``__all__`` are the whole public API. Each is imported when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptxstress.api.compare import compare
    from ptxstress.api.hazards import measure_hazards
    from ptxstress.api.program import run_program
    from ptxstress.api.ptx_files import diff, validate
    from ptxstress.api.reduce import reduce
    from ptxstress.api.replay import replay
    from ptxstress.api.run import find_shared_state, run
    from ptxstress.model.bundle_results import Reduction, Replay
    from ptxstress.model.errors import InputError, PtxstressError, ToolchainError, UsageError
    from ptxstress.model.hazard_results import HazardReport, HazardResult
    from ptxstress.model.job import Interrupted
    from ptxstress.model.ptx_results import Difference, Validation
    from ptxstress.model.results import Comparison, Finding, ModeResult, Result
    from ptxstress.model.settings import Settings

__all__ = [
    "Comparison",
    "Difference",
    "Finding",
    "HazardReport",
    "HazardResult",
    "InputError",
    "Interrupted",
    "ModeResult",
    "PtxstressError",
    "Reduction",
    "Replay",
    "Result",
    "Settings",
    "ToolchainError",
    "UsageError",
    "Validation",
    "compare",
    "diff",
    "find_shared_state",
    "get_include",
    "measure_hazards",
    "reduce",
    "replay",
    "run",
    "run_program",
    "validate",
]

_HOMES = {
    "api.compare": ("compare",),
    "api.hazards": ("measure_hazards",),
    "model.job": ("Interrupted",),
    "api.program": ("run_program",),
    "api.ptx_files": ("diff", "validate"),
    "api.reduce": ("reduce",),
    "api.replay": ("replay",),
    "api.run": ("find_shared_state", "run"),
    "model.bundle_results": ("Reduction", "Replay"),
    "model.errors": ("InputError", "PtxstressError", "ToolchainError", "UsageError"),
    "model.hazard_results": ("HazardReport", "HazardResult"),
    "model.ptx_results": ("Difference", "Validation"),
    "model.results": ("Comparison", "Finding", "ModeResult", "Result"),
    "model.settings": ("Settings",),
}


def get_include() -> str:
    """The folder that holds ``ptxstress.h``, which declares a native compile function."""
    from ptxstress.toolchains.advice import INCLUDE

    return str(INCLUDE)


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            if home.startswith("api.") and home != "api.ptx_files":
                import_module(f"{__name__}.model.errors").require_linux(f"ptxstress.{name}")
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
