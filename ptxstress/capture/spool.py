"""The folder through which the hook, inside the captured program, hands over what it sees."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

_HOOK = Path(__file__).absolute().with_name("hook")

# The marks that the hook leaves as it gets further, and what the first missing one means.
_STAGES = {
    "started": "no Python loaded the hook, which comes through PYTHONPATH "
    "(-E, -I and -S switch it off, and it does not reach into a container)",
    "imported": "the program never loaded numba.cuda or Triton, or ran Numba's simulator",
    "attached": "this release of Numba has no CompilationUnit to watch, "
    "or this release of Triton no CompiledKernel",
}
_NO_COMPILE = (
    "the program loaded numba.cuda or Triton but compiled nothing (a kernel compiles when it is "
    "launched or given to compile_ptx or triton.compile, and not when Numba has cached it)"
)


@dataclass(frozen=True)
class Spool:
    folder: Path

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        """Return `base` with what makes every Python under it write to this spool."""
        search_path = os.pathsep.join(filter(None, (str(_HOOK), base.get("PYTHONPATH"))))
        return {**base, "PYTHONPATH": search_path, "PTXSTRESS_CAPTURE_SPOOL": str(self.folder)}

    def take(self) -> Iterator[tuple[str, list[str]]]:
        """Yield the file's ending and the modules of each waiting compile, oldest first.

        The modules are bytes read as Latin-1.
        A compile leaves the spool only when the next is asked for, so an error loses none.
        """
        for path in sorted(self.folder.glob("*.json")):
            yield json.loads(path.read_bytes())
            path.unlink()

    def why_empty(self) -> str:
        """Say why no kernel arrived, from how far the hook got."""
        missing = (why for mark, why in _STAGES.items() if not (self.folder / mark).exists())
        return next(missing, _NO_COMPILE)
