"""The settings in ``[tool.ptxstress]`` of the nearest pyproject.toml."""

import difflib
import os
import re
import sys
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ptxstress.inputs import files, text
from ptxstress.model.errors import InputError, UsageError
from ptxstress.model.option import CONFIGURABLE, Option
from ptxstress.model.options import COMPILER, OPTIONS, Chosen

NAME = "pyproject.toml"

_TABLE = "tool.ptxstress"
_SHOWN = 60
_KEYS = {**OPTIONS, str(COMPILER.alias): COMPILER}
_WANTED: dict[type, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number of seconds"),
}
_PASTED = re.compile("[\xa0\u2018\u2019\u201c\u201d]")
_NAME_OR_VERSION = re.compile(r"llvmlite(\s*==.*)?|nvvm|nvrtc|triton|[0-9][0-9.\s]*")
_RANGE = re.compile(r"[0-9]+\s*\.\.\s*[0-9]+")


def load(
    folder: str | os.PathLike[str], command: str = "run", overridden: Collection[str] = ()
) -> Chosen:
    """Read the pyproject.toml in ``folder`` or nearest above it; with none, nothing is set.

    The command's own table wins over the main one, and the keys in ``overridden`` are left out.
    Raises InputError for a fault anywhere in the table, also one that concerns another command.
    If the file names a function, its folder joins ``sys.path``, so that it works in subfolders too.
    """
    place = Path(os.path.realpath(folder))
    found = (parent / NAME for parent in (place, *place.parents))
    if (path := next(filter(os.path.lexists, found), None)) is None:
        return Chosen({})
    file = os.path.relpath(path)
    try:
        values = _values(_table(path), command, Path(file).parent)
        values = {name: value for name, value in values.items() if name not in overridden}
        _check_single(values, command)
    except (files.Unusable, UsageError) as error:
        raise InputError(f"{text.printable(file)}: {error}.") from None
    if any(":" in spec for spec in values.get(COMPILER.key, ())):
        sys.path.append(str(path.parent))
    return Chosen(values, file)


def _table(path: Path) -> dict[str, Any]:
    source = text.decode(files.read(path))
    try:
        tools = tomllib.loads(source).get("tool")
    except ValueError as error:
        hint = "; look for no-break spaces or curly quotes" if _PASTED.search(source) else ""
        raise UsageError(f"it is not valid TOML: {error}{hint}") from None
    except RecursionError:
        raise UsageError("its values are nested too deeply") from None
    if not isinstance(tools, dict):
        return {}
    for name in tools:
        if name != "ptxstress" and re.sub("[-_ ]", "", name.lower()) == "ptxstress":
            raise UsageError(f"write [{_TABLE}], not [tool.{name}]")
    return _as_table(tools.get("ptxstress", {}), _TABLE)


def _as_table(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UsageError(f"{name} must be a table, written [{name}]")
    return value


def _values(table: dict[str, Any], command: str, base: Path) -> dict[str, Any]:
    main = _read({key: table[key] for key in table if key not in CONFIGURABLE}, _TABLE, base)
    values = {key: value for key, value in main.items() if command in OPTIONS[key].commands}
    for owner in CONFIGURABLE:
        where = f"{_TABLE}.{owner}"
        own = _read(_as_table(table.get(owner, {}), where), where, base)
        for key in own:
            if not OPTIONS[key].is_for(owner):
                raise UsageError(f"{key} in [{where}] is not a setting of {owner}")
        if owner == command:
            values |= own
    return values


def _read(table: dict[str, Any], where: str, base: Path) -> dict[str, Any]:
    values = {}
    for name, given in table.items():
        if (option := _KEYS.get(name)) is None:
            close = difflib.get_close_matches(name.lower(), [*_KEYS, *CONFIGURABLE], 1, 0.7)
            hint = f"write {close[0]}" if close else f"its keys are {', '.join(OPTIONS)}"
            raise UsageError(f"[{where}] has no key {_shown(name)}; {hint}")
        if option.key in values:
            raise UsageError(f"[{where}] has {option.key} and {option.alias}, which are one key")
        values[option.key] = _value(option, given, f"{name} in [{where}]", base)
    return values


def _value(option: Option, given: object, subject: str, base: Path) -> Any:
    """Check one setting's value and normalise it. Relative paths are taken from ``base``."""
    types, wanted = _WANTED.get(option.type, ((str,), "a path" if option.is_path else "a string"))
    if option is COMPILER:  # a whole version may go without quotes; 14.10 would read as 14.1
        types, wanted = (str, int), 'a string such as "14.0"'
    items: list[Any] = given if option.many and isinstance(given, list) else [given]
    for item in items:
        empty = item == "" and option.key != "features"
        if type(item) not in types or empty or "\0" in str(item):
            wanted += " or a list of them" * option.many
            raise UsageError(f"{subject} must be {wanted}, not {_shown(item)}")
    if not items and (option.axis_of or option.sweep):
        raise UsageError(f"{subject} must not be empty")
    if option.axis_of and option.type is str:
        items = [piece for item in items for piece in _pieces(str(item), base)]
    for item in items:
        if fault := option.fault(item):
            raise UsageError(f"{subject} {fault}")
    if option is COMPILER or option.is_path:
        items = [(_rebased if option.is_path else _spec)(item, base) for item in items]
    return tuple(items) if option.many else items[0]


def _pieces(text: str, base: Path) -> list[str]:
    """Split ``text`` at commas, as on the command line, unless it names an existing path."""
    return [text] if os.path.lexists(base / text) else list(map(str.strip, text.split(",")))


def _spec(spec: str, base: Path) -> str:
    if not spec or _NAME_OR_VERSION.fullmatch(spec):
        return spec
    has_library = os.path.isfile(base / spec.rpartition(":")[0])  # noqa: PTH113 (never raises)
    is_path = "/" in spec or has_library or os.path.lexists(base / spec)
    return _rebased(spec, base) if is_path else spec


def _rebased(path: str, base: Path) -> str:
    if path.startswith("~"):
        return os.path.expanduser(path)  # noqa: PTH111 (pathlib raises for an unknown user)
    return path if path == "-" or base == Path() else str(base / path)


def _check_single(values: Mapping[str, Any], command: str) -> None:
    for name, value in values.items():
        takes_one = OPTIONS[name].axis_of and command not in OPTIONS[name].axis_of
        if takes_one and (len(value) > 1 or _RANGE.fullmatch(str(value[0]))):
            raise UsageError(
                f"{name} is a list, but {command} takes one; choose it with --{name} or in "
                f"[{_TABLE}.{command}]"
            )


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    shown = repr(value) if isinstance(value, str) else str(value).lower()
    return shown if len(shown) <= _SHOWN else f"{shown[:_SHOWN]}…"
