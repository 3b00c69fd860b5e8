"""Keeps a report from replacing a file that is not one, as ``--json jobs/*`` would."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ptxstress.model.errors import UsageError

REDUCED = "; reduced by ptxstress"
"""Ends the first line of reduced IR, so that a later reduction may replace the file."""
_HEAD_BYTES = 4096
_OPENINGS = {
    "json": rb'\A\W*schema_version": 1(\s*}|,\s*"(interrupted|results|files|old|bundle)")',
    "ir": re.escape(REDUCED.encode()),
    "junit": rb'<testsuites name="ptxstress"',
    "html": rb"ptxstress</title>",
    "dot": rb"\A\W*graph ptxstress ",
    "policy": rb"Compile-lock policy, written by ptxstress",
}
"""What stands near the start of each format, in every release that has a mark for it."""


def refuse(format_: str, file: str, inputs: Iterable[str]) -> None:
    """Raise a UsageError if ``file`` is one of the ``inputs``, by any name or link, or is a regular
    file that holds anything but an earlier report."""
    flag = "-o" if format_ == "ir" else f"--{format_}"
    advice = f"{flag} takes the name of the report to write"
    for each in inputs:
        with suppress(OSError, ValueError):
            if Path(file).is_file() and Path(file).samefile(each):
                raise UsageError(f"{advice}, and {file} is one of the inputs")
    head = b""
    try:
        if Path(file).is_file():
            with Path(file).open("rb") as earlier:
                head = earlier.read(_HEAD_BYTES)
    except OSError as error:
        raise UsageError(f"{file} exists, and cannot be read: {error.strerror}") from None
    if head.strip() and not re.search(_OPENINGS[format_], head):
        raise UsageError(f"{advice}, and {file} holds something else; choose another, or remove it")
