"""Checks that several PTX files link into one program.

Missing and duplicate definitions are found by reading the files, since nvJitLink reports success
despite a duplicate, gives no line, and does not reliably name the file. A real link finds the rest:
declarations that disagree with a definition, and limits that only the files together exceed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ptxstress.model.diagnostics import UNRESOLVED, Diagnostic, errors, not_checked
from ptxstress.model.ptx_results import Unit
from ptxstress.ptx import linkage
from ptxstress.validators import jit, nvjitlink, ptxas
from ptxstress.validators.jit_log import NotChecked

_UNIT = re.compile(r"(?<=')unit(\d+)(?:\.cubin)?(?=')")
_QUOTED = re.compile(r" '([^']*)'")


Placed = tuple[int, Diagnostic]
"""The index of a unit, and a diagnostic about it."""


def check(units: Sequence[Unit]) -> list[Placed]:
    """The link errors of ``units``. If no JIT can link them, the first unit gets a note."""
    found = list(_defined_twice(units))
    linkers: jit.Installed[nvjitlink.NvJitLink | ptxas.Ptxas] = jit.Installed(
        [*nvjitlink.installed().copies, *ptxas.installed().copies], nvjitlink.installed().lack
    )
    choices = jit.architectures(*(unit.text for unit in units))
    try:
        # Any JIT can tell what the driver provides, even one that is too old for the units.
        found += jit.first_answer(
            linkers, jit.architectures(), lambda linker, arch: _undefined(linker, arch, units)
        )
        if len(units) > 1 and not found and all(unit.is_valid for unit in units):
            found += jit.first_answer(linkers, choices, lambda one, arch: _link(one, arch, units))
    except NotChecked as reason:
        found.append((0, not_checked("link", reason)))
    return found


def _defined_twice(units: Sequence[Unit]) -> Iterator[Placed]:
    first: dict[str, str] = {}
    for index, unit in enumerate(units):
        for name, symbol in linkage.exports(unit.text).items():
            if symbol.is_shareable:
                continue
            if name in first:
                message = f"Multiple definition of '{name}', first defined at {first[name]}"
                yield index, Diagnostic("link", "error", symbol.line, message, "duplicate-symbol")
            first.setdefault(name, f"{unit.path}:{symbol.line}")


def _undefined(linker: jit.Jit, architecture: str, units: Sequence[Unit]) -> list[Placed]:
    defined = {name for unit in units for name in linkage.exports(unit.text)}
    found = []
    for index, unit in enumerate(units):
        for name, symbol in linkage.imports(unit.text).items():
            is_needed = symbol.is_used and name not in defined
            if is_needed and not jit.is_provided(linker, architecture, symbol):
                message = f"Undefined reference to '{name}', which none of the files defines"
                found.append((index, Diagnostic("link", "error", symbol.line, message, UNRESOLVED)))
    return found


def _link(
    linker: nvjitlink.NvJitLink | ptxas.Ptxas, architecture: str, units: Sequence[Unit]
) -> list[Placed]:
    texts = [jit.source(unit.text) for unit in units]
    log = linker.link(texts, architecture, optimise=False)
    if log.may_blame_the_options:
        log = linker.link(texts, architecture, optimise=True)
    log.raise_if_not_judged(linker.title)
    return [_placed(error, units) for error in errors(r.diagnostic("link") for r in log.remarks)]


def _placed(error: Diagnostic, units: Sequence[Unit]) -> Placed:
    """Attach a linker error to the unit and line of the symbol it names, else to the first unit."""
    message = _UNIT.sub(lambda unit: units[int(unit[1])].path, error.message)
    for linked in (linkage.imports, linkage.exports):
        for name in _QUOTED.findall(error.message)[:1]:
            for index, unit in enumerate(units):
                if symbol := linked(unit.text).get(name):
                    return index, replace(error, line=symbol.line, message=message)
    return 0, replace(error, line=None, message=message)
