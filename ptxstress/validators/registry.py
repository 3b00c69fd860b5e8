"""The validators by name. Each is a module with ``check(text: str) -> list[Diagnostic]``."""

from importlib import import_module

from ptxstress.model.diagnostics import NOT_CHECKED, Diagnostic
from ptxstress.model.errors import UsageError

NAMES = ("symbols", "calls", "stores", "jit", "nvjitlink", "nvrtc", "driver")

NATIVE = frozenset({"jit", "nvjitlink", "nvrtc", "driver"})
"""Those that load native code, and so belong in a worker process."""

DEFAULT = ("symbols", "calls", "jit")


def check(name: str, text: str) -> list[Diagnostic]:
    """What the validator ``name`` says about ``text``.

    ``jit`` is the driver where there is a GPU that can take the file, and otherwise nvJitLink.
    """
    if name not in NAMES:
        raise UsageError(f"There is no validator {name!r}; choose from {', '.join(NAMES)}.")
    if name == "jit":
        return _check_jit(text)
    diagnostics: list[Diagnostic] = import_module(f"{__package__}.{name}").check(text)
    return diagnostics


def default_jit() -> str:
    """The validator that ``jit`` tries first. This loads the driver, if there is one."""
    from ptxstress.validators import driver

    return "driver" if driver.has_gpu() else "nvjitlink"


def _check_jit(text: str) -> list[Diagnostic]:
    if default_jit() == "driver":
        diagnostics = check("driver", text)
        if not any(diagnostic.kind == NOT_CHECKED for diagnostic in diagnostics):
            return diagnostics
    return check("nvjitlink", text)
