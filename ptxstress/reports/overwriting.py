"""Keeps a report from overwriting a file that is not a report, as ``--json jobs/*`` would."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ptxstress.inputs import ledger
from ptxstress.inputs.files import MAX_BYTES
from ptxstress.model.errors import UsageError

_HEAD_BYTES = 4096
_OPENINGS = {
    "json": rb'\A\W*schema_version": 1(\s*}|,\s*"(interrupted|results|files|old|bundle)")',
    "junit": rb'<testsuites name="ptxstress"',
    "html": rb"ptxstress</title>",
    "dot": rb"\A\W*graph ptxstress ",
    "policy": rb"Compile-lock policy, written by ptxstress",
}
"""A pattern that identifies each format near its start, in every release. Reduced IR has none, so
it is recognised from the user's ledger."""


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
                head = earlier.read(MAX_BYTES if format_ == "ir" else _HEAD_BYTES)
    except OSError as error:
        raise UsageError(f"{file} exists, and cannot be read: {error.strerror}") from None
    if format_ == "ir":
        is_ours = ledger.look_up(head.decode(errors="replace")) is not None
    else:
        is_ours = bool(re.search(_OPENINGS[format_], head))
    if head.strip() and not is_ours:
        raise UsageError(f"{advice}, and {file} holds something else; choose another, or remove it")
