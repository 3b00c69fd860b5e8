"""What ``capture`` records about a script's explicit compiles, so that a run can repeat them."""

import zlib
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

    @property
    def checksum(self) -> str:
        return f"{zlib.crc32(ascii((self.file, self.arguments)).encode()):08x}"


@dataclass(frozen=True)
class Pipeline:
    scripts: tuple[Script, ...]
    schema_version: int = 1

    def named_calls(self) -> dict[str, tuple[Script, str]]:
        """The script and the key of each distinct call, by the call's name in reports.

        That is its key. If scripts have one key for what may be different kernels, each name also
        has a checksum of its script, which does not depend on the order of the captures.
        """
        makers: defaultdict[str, list[Script]] = defaultdict(list)
        for script in self.scripts:
            for key in script.calls:
                makers[key].append(script)
        found: dict[str, tuple[Script, str]] = {}
        for key, (first, *others) in makers.items():
            call = first.calls[key]
            if all(call.texts and other.calls[key] == call for other in others):
                found[key] = first, key
            else:
                found |= {f"{key}-{each.checksum}": (each, key) for each in (first, *others)}
        return found
