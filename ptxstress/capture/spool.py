"""The folder through which the hook, inside the captured program, hands over what it sees."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ptxstress import injected

_HOOK = Path(injected.__file__).absolute().with_name("hook")

# The marks that the hook leaves as it gets further, and what the first missing one means.
_STAGES = {
    "started": "no Python loaded the hook, which comes through PYTHONPATH "
    "(-E, -I and -S switch it off, and it does not reach into a container)",
    "imported": "the program never loaded numba.cuda, Triton or Warp, or ran Numba's simulator",
    "attached": "this release of Numba has no CompilationUnit to watch, "
    "or this release of Triton no CompiledKernel",
}
_NO_COMPILE = (
    "the program loaded a JIT but compiled nothing that can be saved (a script must call "
    "compile_ptx, triton.compile or Warp's compile_aot_module with an arch, or launch a kernel of "
    "Numba's or Triton's that Numba has not cached)"
)


@dataclass(frozen=True)
class Spool:
    folder: Path

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        """Return `base` plus the variables that make every Python load the hook and write here."""
        search_path = os.pathsep.join(filter(None, (str(_HOOK), base.get("PYTHONPATH"))))
        return {**base, "PYTHONPATH": search_path, "PTXSTRESS_CAPTURE_SPOOL": str(self.folder)}

    def take(self, sort: str) -> Iterator[Any]:
        """Yield each waiting item of this sort, as ``Spooler`` has put it, the oldest first.

        An item leaves the spool only when the next is asked for, so an error loses none.
        """
        for path in sorted(self.folder.glob(f"*.{sort}")):
            yield json.loads(path.read_bytes())
            path.unlink()

    @property
    def has_calls_in_workers(self) -> bool:
        return (self.folder / "in-a-worker").exists()

    def why_empty(self) -> str:
        """Say why no kernel arrived, from how far the hook got."""
        missing = (why for mark, why in _STAGES.items() if not (self.folder / mark).exists())
        return next(missing, _NO_COMPILE)
