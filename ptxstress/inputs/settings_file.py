"""The settings in ``[tool.ptxstress]`` of the nearest pyproject.toml."""

import difflib
import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ptxstress.inputs import files, text
from ptxstress.inputs.settings_keys import COMMANDS, KEYS
from ptxstress.model.errors import InputError, UsageError
from ptxstress.model.settings import Settings

NAME = "pyproject.toml"

_TABLE = "tool.ptxstress"
_SHOWN = 60
_PASTED = re.compile("[\xa0\u2018\u2019\u201c\u201d]")
_NAME_OR_VERSION = re.compile(r"llvmlite(\s*==.*)?|nvvm|[0-9][0-9.\s]*")
_RANGE = re.compile(r"[0-9]+\s*\.\.\s*[0-9]+")


@dataclass(frozen=True)
class Configuration:
    """What the file says to one command. Paths in it hold from the current folder."""

    file: str | None
    values: Mapping[str, Any]
    """By key. A key that takes a list has a tuple, even for one item."""

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(self.values.get("paths", ()))

    @property
    def llvm(self) -> str | None:
        """The toolchain's spec, if one is set; several have commas between."""
        return ",".join(self.values.get("llvm", ())) or None

    @property
    def settings(self) -> Settings:
        """The settings, with defaults for the rest. Of several CPUs or levels it has the first."""
        return _settings(self.values)


def load(
    folder: str | os.PathLike[str], command: str = "run", overridden: Collection[str] = ()
) -> Configuration:
    """Read the pyproject.toml in ``folder`` or nearest above it; with none, nothing is set.

    The command's own table wins over the main one, and the keys in ``overridden`` are left out.
    Raises InputError for a fault anywhere in the table, also one that concerns another command.
    """
    place = Path(os.path.realpath(folder))
    found = (parent / NAME for parent in (place, *place.parents))
    if (path := next(filter(os.path.lexists, found), None)) is None:
        return Configuration(None, {})
    file = os.path.relpath(path)
    try:
        values = _values(_table(path), command, Path(file).parent)
        values = {name: value for name, value in values.items() if name not in overridden}
        _check_single(values, command)
    except (files.Unusable, UsageError) as error:
        raise InputError(f"{text.printable(file)}: {error}.") from None
    return Configuration(file, values)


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
    main = {
        name: _value(name, value, _TABLE, base)
        for name, value in table.items()
        if name not in COMMANDS
    }
    values = {name: value for name, value in main.items() if command in KEYS[name].commands}
    for owner in COMMANDS:
        where = f"{_TABLE}.{owner}"
        for name, given in _as_table(table.get(owner, {}), where).items():
            value = _value(name, given, where, base)
            if owner not in KEYS[name].commands + KEYS[name].on_request:
                raise UsageError(f"{name} in [{where}] is not a setting of {owner}")
            if owner == command:
                values[name] = value
    return values


def _value(name: str, given: object, where: str, base: Path) -> Any:
    """Check a value, and bring it to its one form."""
    if (key := KEYS.get(name)) is None:
        close = difflib.get_close_matches(name.lower(), [*KEYS, *COMMANDS], 1, 0.7)
        hint = f"write {close[0]}" if close else f"its keys are {', '.join(KEYS)}"
        raise UsageError(f"[{where}] has no key {_shown(name)}; {hint}")
    items: list[Any] = given if key.many and isinstance(given, list) else [given]
    for item in items:
        empty = item == "" and name != "features"
        if type(item) not in key.types or empty or "\0" in str(item):
            raise UsageError(f"{name} in [{where}] must be {key.wanted}, not {_shown(item)}")
    if not items and (key.axis_of or name == "threads"):
        raise UsageError(f"{name} in [{where}] must not be empty")
    if key.axis_of:
        items = [piece for item in items for piece in _pieces(item, name, base)]
    for item in items:
        try:
            _settings({name: (item,) if key.many else item})
        except UsageError as error:
            complaint = str(error).removeprefix(f"--{name} ")
            raise UsageError(f"{name} in [{where}] {complaint}") from None
    if key.is_path:
        items = [_rebased(item, base) for item in items]
    return tuple(items) if key.many else items[0]


def _pieces(item: Any, name: str, base: Path) -> list[Any]:
    """A string may hold a list with commas, as it does on the command line."""
    if name == "opt":
        return [item]
    whole = str(item)
    pieces = [whole] if os.path.lexists(base / whole) else list(map(str.strip, whole.split(",")))
    return [_spec(piece, base) for piece in pieces] if name == "llvm" else pieces


def _spec(spec: str, base: Path) -> str:
    if not spec or _NAME_OR_VERSION.fullmatch(spec):
        return spec
    return _rebased(spec, base) if "/" in spec or os.path.lexists(base / spec) else spec


def _rebased(path: str, base: Path) -> str:
    if path.startswith("~"):
        return os.path.expanduser(path)  # noqa: PTH111 (pathlib raises for an unknown user)
    return path if path == "-" or base == Path() else str(base / path)


def _check_single(values: Mapping[str, Any], command: str) -> None:
    for name, value in values.items():
        takes_one = KEYS[name].axis_of and command not in KEYS[name].axis_of
        if takes_one and (len(value) > 1 or _RANGE.fullmatch(str(value[0]))):
            raise UsageError(
                f"{name} is a list, but {command} takes one; choose it with --{name} or in "
                f"[{_TABLE}.{command}]"
            )


def _settings(values: Mapping[str, Any]) -> Settings:
    fields: dict[str, Any] = {}
    for name, value in values.items():
        key = KEYS[name]
        if key.axis_of or (name == "threads" and len(value) == 1):
            value = value[0]
        if key.field:
            fields[key.field] = not value if name.startswith("no-") else value
    return Settings(**fields)


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    shown = repr(value) if isinstance(value, str) else str(value).lower()
    return shown if len(shown) <= _SHOWN else f"{shown[:_SHOWN]}…"
