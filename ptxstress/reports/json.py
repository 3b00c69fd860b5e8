"""JSON documents. Later releases add keys and rename none."""

import json
from dataclasses import asdict
from typing import Any

from ptxstress.model.results import Comparison, Result
from ptxstress.model.shared_state import SharedState

SCHEMA_VERSION = 1
_NOT_FOR_SCRIPTS = ("timeline", "graph", "caveats")


def render(result: Any) -> str:
    """The document for the result of any command."""
    if isinstance(result, Comparison):
        body = {"interrupted": result.interrupted, "results": list(map(_row, result.results))}
    else:
        body = asdict(result)
    return json.dumps({"schema_version": SCHEMA_VERSION, **body}, indent=2) + "\n"


def _row(result: Result) -> dict[str, Any]:
    row = {key: value for key, value in asdict(result).items() if key not in _NOT_FOR_SCRIPTS}
    row["settings"]["threads"] = result.settings.levels
    row["shared_state"] = list(map(_state, result.shared_state))
    return row


def _state(state: SharedState) -> dict[str, Any]:
    return {key.rstrip("_"): value for key, value in asdict(state).items()}
