"""The validators by name. Each is a module with ``check(text: str) -> list[Diagnostic]``."""

from importlib import import_module
from typing import NamedTuple

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.model.errors import UsageError

STATIC = ("symbols", "calls", "stores")
NATIVE = ("jit", "nvjitlink", "nvrtc", "driver", "ptxas")
"""The validators that run NVIDIA's code, and so belong in a worker process."""

NAMES = STATIC + NATIVE
DEFAULT = ("symbols", "calls", "jit")


class Answer(NamedTuple):
    """What a validator says of a text."""

    validator: str
    """The validator that ran. For ``jit``, this is the one that it chose, such as ``ptxas``."""
    diagnostics: list[Diagnostic]


def ask(name: str, text: str, spares_gpu: bool = False) -> Answer:
    """What the validator ``name`` says of ``text``. ``jit`` is the best JIT that can read it."""
    if name not in NAMES:
        raise UsageError(f"There is no validator {name!r}; choose from {', '.join(NAMES)}.")
    if name == "jit":
        from ptxstress.validators import best_jit

        return Answer(*best_jit.ask(text, spares_gpu))
    if name == "driver":
        from ptxstress.validators import driver

        return Answer(name, driver.check(text, spares_gpu))
    return Answer(name, import_module(f"{__package__}.{name}").check(text))


def check(name: str, text: str) -> list[Diagnostic]:
    return ask(name, text).diagnostics
