"""The formats that can be written to a file. Each is imported when it is asked for."""

from importlib import import_module
from typing import Any

from ptxstress.inputs.veil import Veil
from ptxstress.model.results import Comparison, Result


def check(format_: str, file: str) -> None:
    """Raise a UsageError if ``file`` is not a valid name for a report of this format."""
    if format_ == "policy":
        import_module("ptxstress.reports.policy").language_of(file)


def render(format_: str, result: Any, file: str) -> str | None:
    """The text to write to ``file``, if any. Only JSON supports the result of every command."""
    if format_ == "ir":
        return result.ir and str(result.ir)
    # Hide secrets, but keep the home folder on standard output, whose reader may open the paths.
    rows = [row for row in getattr(result, "results", [result]) if hasattr(row, "settings")]
    options = [option for row in rows for option in row.settings.llvm_options]
    measured = Comparison((result,), result.interrupted) if isinstance(result, Result) else result
    shown = Veil.of_commands().with_options(options).over(measured, shows_home=file == "-")
    if format_ == "dot":
        return str(shown.results[0].graph or "graph ptxstress {}\n")
    module = import_module(f"ptxstress.reports.{format_}")
    return str(
        module.render(measured, file, shown) if format_ == "policy" else module.render(shown)
    )
