"""Writes a bundle's README, and a program that repeats its trial without ptxstress.

The templates must pass all of the user's text through a filter that escapes it as a literal.
"""

import math
import os
import re
import shlex
import textwrap
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ptxstress.bundles.bundle import Bundle
from ptxstress.compilers.registry import abilities, back_end
from ptxstress.inputs.text import printable
from ptxstress.model.trial import Trial
from ptxstress.model.words import count

if TYPE_CHECKING:
    from jinja2 import Environment

_SECONDS = 30
_PATIENCE = 10
_IR_BYTES_PER_SECOND = 20_000
_FEWEST_STEPS = 2000
_NAME = re.compile(r"(?<![\w$.%])[A-Za-z_$][\w$]*(?![\w$.])")
"""A word of PTX that is no directive, register, number or part of a dotted opcode."""
_SHARING = {"context": "one LLVM context", "target-machine": "one target machine"}


def write(bundle: Bundle, module_files: list[str], other_files: list[str]) -> dict[str, str]:
    """The README and the reproducer, by file name. The options' defaults must be filled in."""
    template = back_end(bundle.toolchain).reproducer
    assert template is not None
    program = f"reproduce{Path(template).suffix}"
    values = _values(bundle) | {"modules": module_files, "files": other_files, "program": program}
    return {
        name: _templates().get_template(f"{source}.jinja").render(values)
        for name, source in (("README.txt", "README.txt"), (program, template))
    }


def _values(bundle: Bundle) -> dict[str, Any]:
    trial, options, toolchain = bundle.stress, bundle.options, bundle.toolchain
    steps = trial.round(0)
    pipelines = [options.passes or module.passes for module in bundle.modules]
    can = abilities(toolchain)
    largest = max(len(module.data) for module in bundle.modules)
    patience = (bundle.timeout or _PATIENCE) + trial.threads * largest / _IR_BYTES_PER_SECOND
    return back_end(toolchain).reproducer_values(toolchain, options) | {
        "bundle": bundle,
        "abilities": can,
        "toolchain": toolchain,
        "options": options,
        "trial": trial,
        "pattern": _pattern(trial, can.has_stages),
        "steps": [
            (step.module, step.action, None if options.passes else step.passes, step.llvm_options)
            for step in steps
        ],
        "locks_all": trial.lock == "whole" or (trial.lock != "none" and not can.has_stages),
        "stalls": [step.stall for step in steps] if trial.cold and can.has_stages else [],
        "reference": " that came first in its process"
        if trial.in_process
        else ", compiled alone in a fresh process",
        "salted": [can.is_users_code and module.salted for module in bundle.modules],
        "pipelines": pipelines,
        "sets_options": bool(options.llvm_options) or any(step.llvm_options for step in steps),
        "optimises": any(pipelines) or any(step.passes for step in steps),
        "steps_per_process": trial.batch or max(_FEWEST_STEPS, bundle.compiles),
        "essential": max(bundle.essential) + 1,
        "exact": not bundle.observation.failed,
        "overlooks_names": can.is_users_code and _is_more_than_names(bundle),
        "name_pattern": _NAME.pattern,
        "seconds": _SECONDS,
        "patience": math.ceil(patience),
    }


def _is_more_than_names(bundle: Bundle) -> bool:
    """Whether the fault still shows if the reproducer ignores how names are spelt."""

    def unnamed(ptx: str) -> list[str]:
        names: dict[str, str] = {}
        code = re.sub(r"//.*", "", ptx)
        return _NAME.sub(lambda name: names.setdefault(name[0], f"<{len(names)}>"), code).split()

    seen = bundle.observation
    return seen.failed and (seen.output is None or unnamed(seen.output) != unnamed(bundle.baseline))


def _pattern(trial: Trial, has_stages: bool) -> str:
    """What the trial does, as a sentence."""
    who = count(trial.threads, "thread")
    if trial.cold:
        who += f", which {'initialise the target' if has_stages else 'start'} together"
    elif trial.share != "nothing":
        who += f" with {_SHARING[trial.share]}"
    if trial.forks:
        who += ", in a fork of a process that has compiled"
    if trial.lock != "none":
        who += ", under a global lock"
    where = f", {count(trial.batch, 'step')} in each fresh process" if trial.batch else ""
    return f"It compiles on {who}{where}."


def _c_literal(text: str | None) -> str:
    if text is None:
        return "NULL"
    letters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in os.fsencode(text)
    )
    return f'"{"".join(letters)}"'


def _c_step(step: tuple[int, str, str | None, tuple[str, ...]]) -> str:
    module, action, passes, options = step
    words = ", ".join(map(_c_literal, ("reproduce", *options, None)))
    array = f"(const char *const[]){{{words}}}" if options else "NULL"
    return f"{{{module}, {action.upper()}, {_c_literal(passes)}, {array}}}"


def _list(items: list[object]) -> str:
    """The indented lines of a list, which break only between items."""
    text = " ".join(f"{item},".replace(" ", "\0") for item in items)
    lines = textwrap.wrap(text, 96, break_long_words=False, break_on_hyphens=False)
    return textwrap.indent("\n".join(lines), "    ").replace("\0", " ")


@cache
def _templates() -> "Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        c=_c_literal,
        c_step=_c_step,
        python=ascii,
        plain=printable,
        shell=lambda word: shlex.quote(printable(word)),
        rows=_list,
    )
    environment.tests["any"] = any
    return environment
