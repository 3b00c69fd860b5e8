"""Cheap facts about PTX, found without parsing it. Comments and strings do not mislead them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ptxstress.ptx.grammar import HEADER
from ptxstress.ptx.lexical import NAME, STRING, code_of

_STRING = re.compile(STRING)
_ENTRY = re.compile(r"\.entry\b", re.ASCII)
_DEFINITION = re.compile(rf"(?>{HEADER})\s*+\{{", re.VERBOSE | re.ASCII)
_TARGET = re.compile(r"\.target\s++(?:\w++\s*+,\s*+)*?((?:sm|compute)_\w++)", re.ASCII)
_VERSION = re.compile(r"\.version\s*+(\d{1,9})\.(\d{1,9})", re.ASCII)
_CALL = re.compile(r"call\b(?<![\w$%.]call)(?:\s*+\.\w++)*([^;]*+)", re.ASCII)
_ARGUMENT_LIST = re.compile(r"\([^()]*+\)")


def entries(text: str) -> list[str]:
    """The names of the kernels that ``text`` defines, in order."""
    code = _bare(text)
    headers = (_DEFINITION.match(code, entry.start()) for entry in _ENTRY.finditer(code))
    return [header["name"] for header in headers if header]


def target(text: str) -> str | None:
    """The architecture in ``.target``, such as ``sm_70``."""
    match = _TARGET.search(_bare(text))
    return match and match[1]


def version(text: str) -> tuple[int, int] | None:
    """The PTX version, as major and minor."""
    match = _VERSION.search(_bare(text))
    return match and (int(match[1]), int(match[2]))


def has_short_addresses(text: str) -> bool:
    """Whether ``text`` explicitly states ``.address_size 32``."""
    return re.search(r"\.address_size\s++32\b", _bare(text)) is not None


def has_indirect_call(text: str) -> bool:
    """Whether any call goes through a register, and so names a prototype or a list of targets."""
    return next(_prototypes(text), None) is not None


def prototypes(text: str) -> frozenset[str]:
    """The names that indirect calls use as their prototype operand, declared or not."""
    return frozenset(_prototypes(text))


def _prototypes(text: str) -> Iterator[str]:
    for call in _CALL.finditer(_bare(text)):
        operands = map(str.strip, _ARGUMENT_LIST.sub("", call[1]).split(","))
        if len(names := [each for each in operands if re.fullmatch(NAME, each)]) == 2:
            yield names[1]


@lru_cache(maxsize=1)
def _bare(text: str) -> str:
    return _STRING.sub('""', code_of(text))
