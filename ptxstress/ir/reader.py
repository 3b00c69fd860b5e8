"""A shallow reader of textual IR, for any version of LLVM, in time linear in the text.

It finds functions, calls, globals and annotations, and checks nothing: LLVM does that.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass


def keyword(word: str) -> re.Pattern[str]:
    """A pattern for ``word`` as a keyword, never as part of a name or a label."""
    # The word comes first so that the search can skip ahead to it.
    return re.compile(rf"{word}(?<![-\w$.%@!#]{word})(?![-\w$.:])")


_NAME = r'(?:[-\w$.]++|"\d+")'
_COMMENT_OR_STRING = re.compile(r';[^\n\r]*|"([^"]*)"')
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")
_DEFINE, _CALL = keyword("define"), keyword("call")
_TOP_LEVEL = re.compile(r"\s(?:define|declare|attributes)\s")
_GLOBAL_NAME = re.compile(rf"@({_NAME})")
_GLOBAL = re.compile(rf"@({_NAME})\s*+=(?=([^=]*))")
_TYPE = re.compile(rf"%({_NAME})\s*+=\s*+type\b")
_CALLEE = re.compile(rf'@({_NAME})|%({_NAME})(\s*+)(?=\()|\s(asm)[\s"]|\s(inttoptr)\b')
_LIST = re.compile(r"\s*+\(((?:[^()]++|\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\))*+)\)")
_ANNOTATIONS = re.compile(r"!nvvm\.annotations\s*=\s*!\{([^}=]*)")
_NODE = re.compile(rf"!(\d++)\s*+=\s*+(?:distinct\s+)?!\{{[^!@=]*+@({_NAME})(?=([^=]*))")
_PROPERTY = re.compile(r'!("\d+")\s*,\s*(?:i\d+\s+(\w+))?')


@dataclass(frozen=True)
class Function:
    """A function that the module defines."""

    name: str
    prefix: frozenset[str]
    """The words before its name: linkage, calling convention and return type."""
    parameters: str
    body: str


@dataclass(frozen=True)
class Call:
    """A call of a global (``callee``), of inline assembly, or else through a pointer."""

    callee: str | None
    assembly: bool
    arguments: str


class Reader:
    """One module. In ``code``, comments are gone and each string is its number in ``strings``."""

    def __init__(self, text: str) -> None:
        self.strings: list[str] = []
        self.code = _COMMENT_OR_STRING.sub(self._set_aside, text)
        self._types = {self._name(name) for name in _TYPE.findall(self.code)}

    def functions(self) -> Iterator[Function]:
        for piece in _DEFINE.split(self.code)[1:]:
            if name := _GLOBAL_NAME.search(piece):
                prefix = frozenset(piece[: name.start()].split())
                parameters = _list_at(piece, name.end())
                yield Function(self._name(name[1]), prefix, parameters, piece[name.end() :])

    def calls(self, function: Function) -> Iterator[Call]:
        for piece in _CALL.split(function.body)[1:]:
            for match in _CALLEE.finditer(piece):
                # In `call %pair (i32, ...) @f(…)` the first name is a type.
                if not (match[3] and self._name(match[2]) in self._types):
                    callee = self._name(match[1]) if match[1] else None
                    arguments = _list_at(piece, match.end()) if match[1] or match[2] else ""
                    yield Call(callee, match[4] is not None, arguments)
                    break

    def globals(self) -> Iterator[tuple[str, str]]:
        """The name and the definition of each global variable or alias."""
        for name, rest in _GLOBAL.findall(self.code):
            definition, *others = _TOP_LEVEL.split(rest, maxsplit=1)
            # Unless a keyword came first, the last word is the name of the next definition.
            words = definition.split()
            if not others and words and words[-1][0] == "@" and not self.code.endswith(rest):
                words.pop()
            yield self._name(name), " ".join(words)

    def annotations(self) -> Iterator[tuple[str, str, str]]:
        """The global, the key and the integer value of each entry of ``!nvvm.annotations``."""
        listed = set(re.findall(r"\d+", " ".join(_ANNOTATIONS.findall(self.code))))
        for number, name, rest in _NODE.findall(self.code) if listed else ():
            if number in listed:
                for key, value in _PROPERTY.findall(rest):
                    yield self._name(name), self._name(key), value

    def _set_aside(self, token: re.Match[str]) -> str:
        if token[1] is None:
            return ""
        self.strings.append(token[1])
        return f'"{len(self.strings) - 1}"'

    def _name(self, token: str) -> str:
        if not token.startswith('"'):
            return token
        raw = self.strings[int(token[1:-1])].encode(errors="replace")
        unescaped = _ESCAPE.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), raw)
        return unescaped.decode(errors="replace")


def _list_at(code: str, position: int) -> str:
    """What lies between the parenthesis at ``position`` and its partner."""
    match = _LIST.match(code, position)
    return match[1] if match else ""
