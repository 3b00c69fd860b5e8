"""The folders of installed software, in which each start of a program reads thousands of files."""

import re

_INSTALLED = re.compile(
    r"/(usr/(local/)?)?(s?bin|lib\w*|include|share|etc)(/|$)|.*/(lib/python|site-packages/)"
)


def is_installed(path: str) -> bool:
    return bool(_INSTALLED.match(path))
