"""What ``capture`` records about a script's explicit compiles, so that a run can repeat them."""

from dataclasses import dataclass

MANIFEST = "pipeline.json"


@dataclass(frozen=True)
class NotedCall:
    jit: str
    texts: dict[str, str]
    """The texts, such as PTX, that the compile call returned to the script."""


@dataclass(frozen=True)
class Script:
    file: str
    module: str | None
    """The module's name, if the script was run with ``python -m``."""
    folder: str
    arguments: tuple[str, ...]
    calls: dict[str, NotedCall]
    """The script's compile calls, by the key that identifies each call."""


@dataclass(frozen=True)
class Pipeline:
    scripts: tuple[Script, ...]
    schema_version: int = 1
