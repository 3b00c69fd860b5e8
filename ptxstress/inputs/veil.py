"""Keeps credentials and the home folder's path out of what is meant to be passed on."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Self, TypeVar

HIDDEN = "[hidden]"

_SECRET_NAME = (
    r"(?i:token|secret|passw(?:or)?d|passphrase|key|auth(?:orization)?|credentials?|cookie"
    r"|signature|bearer|basic|(?<![a-z])(?:pass|pwd|pat|pin|sig))(?![a-z])"
)
_AFTER_A_NAME = re.compile(rf"{_SECRET_NAME}[\w-]*['\"]?\s*[=:]\s*['\"]?([^&'\"]+)")
_IN_A_URL = re.compile(r"://([^/\s]+)@")
_NAMES_THE_NEXT = re.compile(rf"-[\w-]*{_SECRET_NAME}[\w-]*|(?i:bearer|basic)")
_LOGIN = re.compile(r"-u|--(proxy-)?user")
_MIXED = r"(?=[A-Za-z_-]*[0-9])(?=[0-9_-]*[A-Za-z])"
_RANDOM = re.compile(rf"(?<![\w-]){_MIXED}[\w-]{{20,}}", re.ASCII)
_COULD_BE_A_PASSWORD = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[^\s/.{]{6,}")
_TARGET_OR_TYPE = re.compile(r"(sm|compute)_[0-9]+[af]?|[a-z_]+(8|16|32|64)|x86.64")
_SHORTEST = 6
"""A shorter secret is hidden only in the command, since it would match all over a report."""

T = TypeVar("T")


@dataclass(frozen=True)
class Veil:
    secrets: tuple[str, ...] = ()
    """These are hidden wherever they stand."""
    commands: tuple[tuple[str, ...], ...] = ()
    """In these, so is each value that could be a password."""

    @classmethod
    def of_commands(cls, commands: Iterable[Sequence[str]] = ()) -> Self:
        """For the credentials in these commands and in the environment."""
        listed = tuple(map(tuple, commands))
        found = {secret for command in listed for secret in _secrets(command)}
        found |= {value for name, value in os.environ.items() if _is_secret(name, value)}
        return cls(tuple(sorted(found, key=len, reverse=True)), listed)

    def over(self, value: T, *, shows_home: bool = False) -> T:
        """``value`` with each of its strings veiled, however deep they lie."""
        masked = {command: tuple(map(self._argument, command)) for command in self.commands}
        swaps = [(shlex.join(old), shlex.join(new)) for old, new in masked.items() if old != new]
        swaps += [(secret, HIDDEN) for secret in self.secrets if len(secret) >= _SHORTEST]
        home = None if shows_home else _home()

        def change(text: str) -> str:
            for old, new in swaps:
                text = text.replace(old, new)
            return home.sub(r"\1~", text) if home and "/" in text else text

        result: T = _mapped(value, change, masked)
        return result

    def _argument(self, argument: str) -> str:
        for secret in self.secrets:
            argument = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", HIDDEN, argument)
        if len(words := _words(argument)) > 1:
            for word in words:
                argument = argument.replace(word, self._argument(word))
        name, equals, value = argument.rpartition("=")
        is_plain = value.startswith("-") or _TARGET_OR_TYPE.fullmatch(value) or _is_a_path(value)
        if _COULD_BE_A_PASSWORD.fullmatch(value) and not is_plain:
            return f"{name}{equals}{HIDDEN}"
        return argument


def with_home(value: T) -> T:
    """``value`` with this user's home folder in the place of the veiled one."""
    home = os.path.expanduser("~")  # noqa: PTH111 - Path raises where there is none
    result: T = _mapped(value, lambda text: re.sub(r"(?<![/~])~(?=/|$)", lambda _: home, text), {})
    return result


def _secrets(command: Sequence[str]) -> Iterator[str]:
    for before, argument in zip(("", *command), command, strict=False):
        if len(words := _words(argument)) > 1:  # a script for a shell, or a header
            yield from _secrets(words)
        found = _IN_A_URL.findall(argument)
        if len(words) < 2 or ":" in words[0]:
            found += _AFTER_A_NAME.findall(argument)
        if not _is_a_path(argument.rpartition("=")[2]):
            found += _RANDOM.findall(
                argument.rpartition("=")[2] if argument[:1] == "-" else argument
            )
        if _NAMES_THE_NEXT.fullmatch(before) or (_LOGIN.fullmatch(before) and ":" in argument):
            found += [argument] * (not argument.startswith("-"))
        yield from (each for each in found if each and not _is_a_path(each))


def _is_secret(variable: str, value: str) -> bool:
    is_long = len(value) >= _SHORTEST and not value.startswith("/")
    return is_long and bool(re.search(_SECRET_NAME, variable))


def _words(argument: str) -> list[str]:
    if os.path.lexists(argument):
        return [argument]
    with suppress(ValueError):
        return shlex.split(argument)
    return argument.split()


def _is_a_path(text: str) -> bool:
    return "{out}" in text or "{threads}" in text or os.path.lexists(text)


def _home() -> re.Pattern[str] | None:
    home = os.path.expanduser("~")  # noqa: PTH111
    names = {name.rstrip("/") for name in (home, os.path.realpath(home))} - {"", "~"}
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.compile(rf"(?<![\w./~-])(-\w+|file://|)(?:{either})(?![\w.-]*\w)") if names else None


def _mapped(value: Any, change: Callable[[str], str], commands: dict[Any, Any]) -> Any:
    if isinstance(value, str):
        return change(value)
    if is_dataclass(value) and not isinstance(value, type):
        old = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
        new = _mapped(old, change, commands)
        return value if new == old else replace(value, **new)
    if isinstance(value, dict):
        return {key: _mapped(each, change, commands) for key, each in value.items()}
    if isinstance(value, tuple):
        value = next((new for old, new in commands.items() if old == value), value)
        items = [_mapped(each, change, commands) for each in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return value
