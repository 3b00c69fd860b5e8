"""Commands whose options come from the table, and whose values from the settings file too."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from ptxstress.cli import display
from ptxstress.model.errors import UsageError
from ptxstress.model.option import CONFIGURABLE, Option
from ptxstress.model.options import COMPILER, OPTIONS, PATHS, Chosen, gates

if TYPE_CHECKING:
    _ParamType = click.ParamType[Any]
else:  # older releases of click take no type argument
    _ParamType = click.ParamType


class Command(click.Command):
    """Takes each option that the table has for its name. The callback gets them as ``chosen``."""

    def __init__(self, name: str, callback: Callable[..., None], **details: Any) -> None:
        super().__init__(name, callback=callback, **details)
        self._options = [option for option in OPTIONS.values() if option.is_for(name)]
        self.params += [_parameter(option, name) for option in self._options]
        if name in CONFIGURABLE:
            text = "Ignore [tool.ptxstress] in pyproject.toml."
            self.params.append(click.Option(["--no-config"], is_flag=True, help=text))

    def invoke(self, ctx: click.Context) -> Any:
        values = {}
        for option in self._options:
            if (value := ctx.params.pop(_name(option))) not in (None, ()):
                if option is not PATHS:
                    option.check(value)
                values[option.key] = value if type(value) is tuple or not option.many else (value,)
        _note_idle_gates(str(self.name), values.get("fail-on", ()))
        chosen = Chosen(values)
        if not ctx.params.pop("no_config", True):
            chosen = _with_settings_file(str(self.name), values)
        if chosen.values.get("verbose"):
            ctx.with_resource(display.log())
        ctx.params["chosen"] = chosen
        return super().invoke(ctx)


class _CommaList(_ParamType):
    """``2,4,16`` as a tuple."""

    name = "list"

    def __init__(self, item: type) -> None:
        self._item = click.types.convert_type(item)

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[Any, ...]:
        return tuple(self._item.convert(item.strip(), param, ctx) for item in value.split(","))


def _name(option: Option) -> str:
    return option.key.replace("-", "_")


def _parameter(option: Option, command: str) -> click.Parameter:
    key, text = option.key, option.help_for.get(command, option.help)
    if option is PATHS:
        return click.Argument([key], nargs=-1, metavar=option.metavar)
    flags = [_name(option), f"--{key}"]
    if option.alias:
        flags.append(f"-{option.alias}" if len(option.alias) == 1 else f"--{option.alias}")
    if option.type is bool:  # with its opposite, to overrule the settings file
        flags[1] += f"/--{key.removeprefix('no-')}" if key.startswith("no-") else f"/--no-{key}"
        return click.Option(flags, default=None, help=f"{text}.")
    if option.repeatable:
        choices = gates(command) if key == "fail-on" else option.choices
        text += f"; repeatable: {', '.join(choices)}" if choices else "; repeatable"
    is_axis, item = command in option.axis_of, str if option.type is re.Pattern else option.type
    # A path may hold a comma, so only the reader of specs can split a list of them.
    has_commas = option.sweep or (is_axis and option is not COMPILER)
    return click.Option(
        flags,
        type=_CommaList(item) if has_commas else item,
        multiple=option.repeatable or is_axis,
        callback=(lambda ctx, param, lists: sum(lists, ())) if is_axis and has_commas else None,
        metavar="LIST" if is_axis else option.metavar,
        help=f"{text}.",
    )


def _note_idle_gates(command: str, names: tuple[str, ...]) -> None:
    """A gate that can never close must not pass for one."""
    if idle := [name for name in names if name not in gates(command)]:
        from ptxstress.cli.output import complain

        other = "hazards" if idle[0] in gates("hazards") else "run"
        complain(
            f"warning: {command} does not measure {', '.join(idle)}, so it cannot fail on that;"
            f" use `ptxstress {other}`"
        )


def _with_settings_file(command: str, given: dict[str, Any]) -> Chosen:
    from pathlib import Path

    from ptxstress.cli.output import complain
    from ptxstress.inputs import settings_file

    try:
        folder = Path.cwd()
    except OSError as error:
        raise UsageError(f"the current folder cannot be found: {error.strerror}") from None
    found = settings_file.load(folder, command, given)
    if found.values:
        complain(f"{found.file} sets {', '.join(found.values)}")
    return Chosen({**found.values, **given}, found.file)
