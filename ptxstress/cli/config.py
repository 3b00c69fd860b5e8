"""Fills in the options that the command line left out, from ``[tool.ptxstress]``."""

import copy
from typing import Any

import click
from click.core import ParameterSource

from ptxstress.model.errors import UsageError

_READERS = ("run", "compare", "locate", "hazards", "validate", "diff")


def configurable(command: click.Command) -> click.Command:
    """``command``, reading the settings file if it is one of those that do."""
    return _Configured(command) if command.name in _READERS else command


class _Configured(click.Command):
    """Reads the file only once the command line is parsed, so never for ``--help``."""

    def __init__(self, plain: click.Command) -> None:
        params = list(map(copy.copy, plain.params))
        # The file may yet give an option that is required.
        self._required = [p for p in params if p.required and isinstance(p, click.Option)]
        for param in self._required:
            param.required = False
        ignore = click.Option(
            ["--no-config"], is_flag=True, help="Ignore [tool.ptxstress] in pyproject.toml."
        )
        super().__init__(
            plain.name,
            plain.context_settings,
            plain.callback,
            [*params, ignore],
            plain.help,
            plain.epilog,
            plain.short_help,
        )

    def invoke(self, ctx: click.Context) -> Any:
        if not ctx.params.pop("no_config"):
            _fill(ctx)
        for param in self._required:
            if not ctx.params[str(param.name)]:
                raise click.MissingParameter(ctx=ctx, param=param)
        return super().invoke(ctx)


def _fill(ctx: click.Context) -> None:
    from pathlib import Path

    from ptxstress.cli.output import complain
    from ptxstress.inputs import settings_file

    params = {param.opts[0].removeprefix("--"): param for param in ctx.command.params}
    given = [
        key
        for key, param in params.items()
        if ctx.get_parameter_source(str(param.name)) is ParameterSource.COMMANDLINE
        and ctx.params[str(param.name)] != ()  # click 8.2 says so of PATHs that were left out
    ]
    try:
        folder = Path.cwd()
    except OSError as error:
        raise UsageError(f"the current folder cannot be found: {error.strerror}") from None
    found = settings_file.load(folder, str(ctx.command.name), given)
    for key, value in found.values.items():
        param = params[key]
        ctx.params[str(param.name)] = param.type_cast_value(ctx, _as_typed(param, value))
    if found.values:
        complain(f"{found.file} sets {', '.join(found.values)}")


def _as_typed(param: click.Parameter, value: object) -> object:
    """``value`` in the form that the command line would give it."""
    if not isinstance(value, tuple):
        return str(value)
    return value if param.multiple or param.nargs != 1 else ",".join(map(str, value))
