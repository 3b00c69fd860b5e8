"""Groups the paths that differ only in a key, a process id or a random name.

``/tmp/4711.ptx`` and ``/tmp/4712.ptx`` are both of the *family* ``/tmp/*.ptx``. A family is one
piece of state, the same in every run. Each path is still its own location, so only accesses to one
path conflict.
"""

import re
from pathlib import PurePosixPath

_VARYING = re.compile(
    r"[0-9a-f]{12,}|[A-Z2-7]{20,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{3,}"
)
_RANDOM = re.compile(r"\w{6,}")


class Families:
    def __init__(self) -> None:
        self._temporary: dict[str, str] = {}

    def note_a_private_name(self, path: str) -> None:
        """Treat a name as random, because it was created the way that ``mkstemp`` does it."""
        folder, _, name = path.rpartition("/")
        if _RANDOM.search(name):
            suffix = PurePosixPath(name).suffix
            self._temporary[path] = f"{self.of(folder)}/*{suffix * (len(suffix) < 6)}"

    def of(self, path: str) -> str:
        if not path or path in self._temporary:
            return self._temporary.get(path, "")
        folder, _, name = path.rpartition("/")
        return f"{self.of(folder)}/{_VARYING.sub('*', name)}"
