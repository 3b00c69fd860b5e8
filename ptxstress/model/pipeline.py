"""What ``capture`` records about a script's explicit compiles, so that a run can repeat them."""

from collections import defaultdict
from dataclasses import dataclass

MANIFEST = "pipeline.json"


@dataclass(frozen=True)
class NotedCall:
    jit: str
    texts: dict[str, str]
    """The texts, such as PTX, that the compile call returned to the script."""

    @property
    def ptx(self) -> tuple[str, ...]:
        return tuple(text for name, text in self.texts.items() if name.endswith("ptx"))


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

    def named_calls(self) -> dict[str, tuple[Script, str]]:
        """The script and the key of each distinct call, by the call's name in reports.

        That is its key, with a number added if an earlier script has that key for another kernel.
        """
        found: dict[str, tuple[Script, str]] = {}
        alike: defaultdict[str, list[NotedCall]] = defaultdict(list)
        for script in self.scripts:
            for key, call in script.calls.items():
                if call not in (its := alike[key]) or not call.texts:
                    found[f"{key}-{len(its) + 1}" if its else key] = script, key
                    its.append(call)
        return found
