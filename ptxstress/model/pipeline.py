"""What ``capture`` notes of a script's explicit compiles, so that a run can repeat them."""

from dataclasses import dataclass

MANIFEST = "pipeline.json"


@dataclass(frozen=True)
class NotedCall:
    jit: str
    texts: dict[str, str]
    """What the call gave to the script."""


@dataclass(frozen=True)
class Script:
    file: str
    module: str | None
    """Its name, if it was run with ``python -m``."""
    folder: str
    arguments: tuple[str, ...]
    calls: dict[str, NotedCall]
    """By their keys."""


@dataclass(frozen=True)
class Pipeline:
    scripts: tuple[Script, ...]
    schema_version: int = 1
