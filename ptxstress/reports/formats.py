"""The formats that can be written to a file. Each is imported when it is asked for."""

from importlib import import_module
from typing import Any

from ptxstress.model.errors import UsageError
from ptxstress.model.results import Comparison, Result

_INPUTS = (".ll", ".llir", ".bc", ".cu", ".ptx")


def check(format_: str, file: str) -> None:
    """Raise a UsageError if ``file`` is no name for a report of this format."""
    if format_ == "policy":
        import_module("ptxstress.reports.policy").language_of(file)
    elif format_ != "ir" and file.lower().endswith(_INPUTS):
        # As in `validate --json *.ptx`, which would replace the first of the files.
        raise UsageError(f"--{format_} takes the name of the report to write, not {file}")


def render(format_: str, result: Any, file: str) -> str | None:
    """The content of the report ``file``, if any. Only JSON takes the result of every command."""
    if format_ == "ir":
        return result.ir and str(result.ir)
    if format_ == "dot":
        return str(result.graph or "graph ptxstress {}\n")
    if isinstance(result, Result):
        result = Comparison((result,), result.interrupted)
    module = import_module(f"ptxstress.reports.{format_}")
    return str(module.render(result, file) if format_ == "policy" else module.render(result))
