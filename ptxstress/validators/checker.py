"""Runs the static validators, which work on any system. ``trials.checker`` adds NVIDIA's JITs."""

from collections.abc import Iterable, Sequence
from typing import Self

from ptxstress.model.diagnostics import NOT_CHECKED, Diagnostic, not_checked
from ptxstress.model.ptx_results import Unit
from ptxstress.validators import registry

_NO_JIT = "NVIDIA's JITs are only run on Linux"


class StaticChecker:
    """Checks PTX with the named validators. With none, or only ``stores``, it adds the defaults."""

    def __init__(self, validators: tuple[str, ...] = ()) -> None:
        self.asked = validators
        names = validators if set(validators) - {"stores"} else registry.DEFAULT + validators
        self._static = [name for name in dict.fromkeys(names) if name not in registry.NATIVE]
        self._native = [name for name in dict.fromkeys(names) if name in registry.NATIVE]
        self.has_a_jit = bool(self._native)
        self.has_only_jits = set(self._static) <= {"stores"}
        self.used: dict[str, None] = dict.fromkeys(self._static)
        """The validators that have checked something, in order."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        return None

    def check(self, text: str) -> list[Diagnostic]:
        return self.check_static(text) + [not_checked(name, _NO_JIT) for name in self._native]

    def check_static(self, text: str) -> list[Diagnostic]:
        return [found for name in self._static for found in registry.check(name, text)]

    def is_jit_checked(self, diagnostics: Iterable[Diagnostic]) -> bool:
        """Whether any JIT could read the text for which ``check`` gave ``diagnostics``."""
        silent = [
            d for d in diagnostics if d.kind == NOT_CHECKED and d.validator in registry.NATIVE
        ]
        return len(silent) < len(self._native)

    def link(self, units: Sequence[Unit]) -> list[tuple[int, Diagnostic]]:
        """The diagnostics from linking ``units``, each with the index of its unit."""
        return [(0, not_checked("link", _NO_JIT))]
