"""Lists what programs and scripts can depend on, as one line for each thing.

`python -m tests.support.surface` prints the lines that the user docs show, to freeze a release.
"""

import dataclasses
import inspect
import re
import typing

import click
from _pytest.config.argparsing import Parser

import ptxstress
from ptxstress import cli, pytest_plugin
from tests.support.cli import ROOT

USER_DOCS = ("README.md", *(f"docs/{page}.md" for page in ("guide", "ci", "reference", "reports")))


def surface():
    lines = {*_commands(cli.main, "ptxstress"), *_pytest_options()}
    for name in ptxstress.__all__:
        value = getattr(ptxstress, name)
        lines.update(_class(value, name) if inspect.isclass(value) else _call(value, name))
    return sorted(lines)


def shown(lines):
    """Those of which the user docs show every name.

    By the docs' own words, each option is also a field of `Settings` and a flag of pytest.
    """
    text = " ".join((ROOT / name).read_text() for name in USER_DOCS)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
    known = {*re.findall(r"[\w-]+", code), "None", "True", "False", "VALUE"}

    def names(line):
        line = re.sub(r" (requires|may be|is a|at \d+)\b", " ", line).replace("class_", "class")
        return re.findall(r"-*[A-Za-z][\w-]*", line)

    return [
        line
        for line in lines
        if line.startswith(("Settings", "pytest ")) or known.issuperset(names(line))
    ]


def _call(function, name):
    yield f"{name}()"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        by_place = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {place}"
        yield f"{name}({parameter.name}{by_place})"
        if parameter.default is parameter.empty:
            yield f"{name} requires {parameter.name}"
        elif isinstance(parameter.default, str | int | tuple | None):
            yield f"{name}({parameter.name}={parameter.default!r})"


def _class(cls, name):
    if issubclass(cls, BaseException):
        yield from (f"{name} is a {base.__name__}" for base in cls.__mro__)
    elif cls is ptxstress.Settings:  # the only class of which users make their own
        yield from _call(cls, name)
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(cls))
    else:
        yield from _members(cls, name)


def _members(hint, path):
    """The attributes, which are also the JSON keys, and the words that each may hold."""
    if typing.get_origin(hint) is typing.Literal:
        yield from (f"{path} may be {word!r}" for word in typing.get_args(hint))
    elif dataclasses.is_dataclass(hint):
        for name, _ in inspect.getmembers(hint, lambda member: isinstance(member, property)):
            yield f"{path}.{name}"
        for name, inner in typing.get_type_hints(hint).items():
            yield f"{path}.{name}"
            if not any(_has_own_lines(each) for each in (inner, *typing.get_args(inner))):
                yield from _members(inner, f"{path}.{name}")
    else:
        for inner in typing.get_args(hint):
            yield from _members(inner, path)


def _has_own_lines(hint):
    return hint in (ptxstress.Result, ptxstress.Settings)


def _commands(command, name):
    yield name
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            # An option that may be repeated can still be given once.
            forms = [""] if parameter.is_flag else [" VALUE", " VALUE..."][: 1 + parameter.multiple]
            flags = (*parameter.opts, *parameter.secondary_opts)
            yield from (f"{name} {flag}{form}" for flag in flags for form in forms)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from _commands(command.get_command(context, child), f"{name} {child}")


def _pytest_options():
    parser = Parser(_ispytest=True)
    pytest_plugin.pytest_addoption(parser)
    for option in parser.getgroup("ptxstress").options:
        yield from (f"pytest {name}" for name in option.names())


if __name__ == "__main__":
    print("\n".join(shown(surface())))
