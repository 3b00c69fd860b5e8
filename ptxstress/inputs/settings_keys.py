"""The keys of the settings file: what each holds, and which commands it applies to."""

from dataclasses import dataclass

COMMANDS = ("run", "compare", "locate", "hazards", "validate", "diff")
"""The commands that read the file. ``replay`` and ``reduce`` take their settings from a bundle."""

_STRESS = ("run", "compare")
_VERDICT = (*_STRESS, "locate")
_COMPILING = (*_VERDICT, "hazards")
_NUMBERS = "a whole number or a list of them"
_STRINGS = "a string or a list of strings"


@dataclass(frozen=True)
class Key:
    """A key, named as its option is."""

    types: tuple[type, ...]
    wanted: str
    """What it holds, in words."""
    commands: tuple[str, ...]
    """The commands that take it from the main table."""
    field: str | None = None
    """The field of Settings that it sets."""
    many: bool = False
    """It takes a list, or one item alone."""
    is_path: bool = False
    axis_of: tuple[str, ...] = ()
    """The commands that give a row to each item. If there are any, the others take only one."""
    on_request: tuple[str, ...] = ()
    """The commands that take it only from their own table."""


def _number(field: str, commands: tuple[str, ...]) -> Key:
    return Key((int,), "a whole number", commands, field)


def _seconds(field: str, commands: tuple[str, ...]) -> Key:
    return Key((int, float), "a number of seconds", commands, field)


def _strings(field: str | None, commands: tuple[str, ...]) -> Key:
    return Key((str,), _STRINGS, commands, field, many=True)


def _report(commands: tuple[str, ...], on_request: tuple[str, ...] = ()) -> Key:
    return Key((str,), "a path, as a string", commands, is_path=True, on_request=on_request)


KEYS = {
    "paths": Key((str,), "a path or a list of paths", _COMPILING, many=True, is_path=True),
    "llvm": Key(
        (str, int),
        'a string such as "14.0", or a list',
        _COMPILING,
        many=True,
        axis_of=("compare", "hazards"),
    ),
    "threads": Key((int,), _NUMBERS, _STRESS, "threads", many=True, on_request=("hazards",)),
    "processes": _number("processes", _STRESS),
    "compiles": _number("compiles", _STRESS),
    "time": _seconds("time", _VERDICT),
    "mode": _strings("modes", _STRESS),
    "cpu": Key((str,), _STRINGS, _COMPILING, "cpu", many=True, axis_of=("compare",)),
    "opt": Key((int,), _NUMBERS, _COMPILING, "opt", many=True, axis_of=("compare",)),
    "features": Key((str,), "a string", _COMPILING, "features"),
    "passes": Key((str,), "a string", _COMPILING, "passes"),
    "llvm-option": _strings("llvm_options", _COMPILING),
    "validator": _strings("validators", COMMANDS),
    "timeout": _seconds("timeout", _COMPILING),
    "seed": _number("seed", _COMPILING),
    "no-probes": Key((bool,), "true or false", _COMPILING, "probes"),
    "no-audit": Key((bool,), "true or false", _STRESS, "audit"),
    "fail-on": _strings("fail_on", _COMPILING),
    "only": _strings(None, ("hazards",)),
    "out": Key((str,), "a path, as a string", _COMPILING, "out", is_path=True),
    # The other commands write other documents, which must not replace that of a run.
    "json": _report(_VERDICT, on_request=("hazards", "validate", "diff")),
    "junit": _report(_VERDICT),
    "html": _report(_VERDICT),
    "dot": _report(("run", "locate")),
    "policy": _report(("compare",)),
    "scheduler": Key((str,), "an address, as a string", ("compare",)),
}
