"""Hides credentials and the home folder's path in files that may be shared, such as reports."""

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
    r"|signature|(?<![a-z])(?:pass|pwd|pat|pin|sig)(?![_-][a-z]))(?![a-z])(?!(?<=[A-Z])[A-Z])"
)
_AFTER_A_NAME = re.compile(rf"[\w.-]*{_SECRET_NAME}[\w-]*(?:=|: *)(.+)", re.DOTALL)
_INSIDE = re.compile(rf"://([^/\s]+)@|[?&;,\"{{][\w-]*{_SECRET_NAME}[\w-]*\"? *[=:] *\"?([^&\"]+)")
"""Matches a secret inside a URL, a list of settings or JSON."""
_NAMES_THE_NEXT = re.compile(rf"-[\w-]*{_SECRET_NAME}[\w-]*|(?i:bearer)")
_LOGIN = re.compile(r"(?:-u|--(?:proxy-)?user)[= ]?([^:]+:.+)|-p((?=.*[0-9])[^\s=/-]{6,})")
_MIXED = r"(?=[A-Za-z_-]*[0-9])(?=[0-9_-]*[A-Za-z])"
_RANDOM = re.compile(rf"(?<![\w-]){_MIXED}[\w-]{{20,}}", re.ASCII)
_COULD_BE_A_PASSWORD = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[^\s/.{]{6,}")
_TARGET_OR_TYPE = re.compile(r"(sm|compute)_[0-9]+[af]?|[a-z_]+(8|16|32|64)|x86.64")
_BEFORE_A_PATH = r"(?<![\w./~-])(-[A-Za-z]|-isystem|-iquote|file://|[./]*\.\.|)"
_SHORTEST = 6
"""A shorter secret is hidden only in the command, since it would match all over a report."""
_COULD_BE_OUR_OWN = re.compile(r"[a-z_-]+")
_FREE_TEXT = ("stderr", "message", "error", "notes", "llvm_options")
"""A secret that is a plain word is hidden only in these fields. Elsewhere it may be a keyword."""

T = TypeVar("T")


@dataclass(frozen=True)
class Veil:
    secrets: frozenset[str] = frozenset()
    """Strings to replace with ``HIDDEN``."""
    commands: tuple[tuple[str, ...], ...] = ()
    """Command lines in which any value that looks like a password is hidden too."""

    @classmethod
    def of_commands(cls, commands: Iterable[Sequence[str]] = ()) -> Self:
        """A veil that hides the credentials found in ``commands`` and in the environment."""
        listed = tuple(map(tuple, commands))
        found = {secret for command in listed for secret in _secrets(command)}
        found |= {value for name, value in os.environ.items() if _is_secret(name, value)}
        return cls(frozenset(found), listed)

    def with_options(self, options: Sequence[str]) -> Self:
        """A copy that also hides the credentials found in a compiler's ``options``."""
        return replace(self, secrets=self.secrets.union(_secrets(options)))

    def _longest_first(self) -> list[str]:
        """If one secret contains another, hiding the shorter first would leave a part visible."""
        return sorted(self.secrets, key=lambda secret: (-len(secret), secret))

    def over(self, value: T, *, shows_home: bool = False) -> T:
        """A copy of ``value`` with secrets hidden and, unless ``shows_home``, home as ``~``."""
        masked = {command: tuple(map(self._argument, command)) for command in self.commands}
        commands = [(shlex.join(old), shlex.join(new)) for old, new in masked.items() if old != new]
        secrets = [secret for secret in self._longest_first() if len(secret) >= _SHORTEST]
        home = None if shows_home else _home()

        def change(text: str, field: str) -> str:
            for old, new in commands:
                text = text.replace(old, new)
            for secret in secrets:
                if field in _FREE_TEXT or not _COULD_BE_OUR_OWN.fullmatch(secret):
                    text = text.replace(secret, HIDDEN)
            return home.sub(r"\1~", text) if home and "/" in text else text

        result: T = map_strings(value, change, masked)
        return result

    def _argument(self, argument: str) -> str:
        for secret in self._longest_first():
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
    """A copy of ``value`` with each ``~`` in its paths expanded to this user's home folder."""
    home = os.path.expanduser("~")  # noqa: PTH111 - Path raises where there is none
    tilde = re.compile(rf"{_BEFORE_A_PATH}~(?=/|$)")
    result: T = map_strings(value, lambda text, _: tilde.sub(lambda at: at[1] + home, text), {})
    return result


def _secrets(command: Sequence[str]) -> Iterator[str]:
    for before, argument in zip(("", *command), command, strict=False):
        words, value = _words(argument), argument.rpartition("=")[2]
        if len(words) > 1:  # a script for a shell, or a header
            yield from _secrets(words)
        is_a_script = len(words) > 1 and before.startswith("-") and before.endswith("c")
        matches = [
            *_INSIDE.finditer(argument),
            None if is_a_script else _AFTER_A_NAME.match(argument),
        ]
        matches += map(_LOGIN.fullmatch, (argument, f"{before} {argument}" * (":" in argument)))
        found = [group for match in matches if match for group in match.groups()]
        if len(words) < 2:
            found += _RANDOM.findall(_less_paths(value if argument.startswith("-") else argument))
        if _NAMES_THE_NEXT.fullmatch(before) and not argument.startswith("-"):
            found.append(argument)
        yield from (each for each in found if each and not _is_a_path(each))


def _less_paths(text: str) -> str:
    """``text`` without the paths in it that exist, so that they are not mistaken for secrets."""

    def rest(found: re.Match[str]) -> str:
        start = found[0]
        while start and not os.path.lexists(start):
            start = start.rpartition("/")[0]
        return found[0].removeprefix(start)

    return "" if os.path.lexists(text) else re.sub(r"[^\s:=,;<>]+", rest, text)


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
    return re.compile(rf"{_BEFORE_A_PATH}(?:{either})(?![\w.-]*\w)") if names else None


def map_strings(
    value: Any, change: Callable[[str, str], str], commands: dict[Any, Any], field: str = ""
) -> Any:
    """Map ``change(string, field_name)`` over nested dataclasses, dicts and tuples.

    A tuple that is a key of ``commands`` is first replaced by its value there.
    """
    if isinstance(value, str):
        return change(value, field)
    if is_dataclass(value) and not isinstance(value, type):
        old = {each.name: getattr(value, each.name) for each in fields(value) if each.init}
        new = map_strings(old, change, commands)
        return value if new == old else replace(value, **new)
    if isinstance(value, dict):
        return {key: map_strings(each, change, commands, key) for key, each in value.items()}
    if isinstance(value, tuple):
        value = next((new for old, new in commands.items() if old == value), value)
        items = [map_strings(each, change, commands, field) for each in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return value
