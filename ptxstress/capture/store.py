"""The folder of captured modules."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ptxstress.capture.linking import link
from ptxstress.capture.naming import file_name
from ptxstress.model.errors import UsageError

_BITCODE = ("BC\xc0\xde", "\xde\xc0\x17\x0b")


class Store:
    """Writes each distinct compile once. Several may share a folder, at once or in turn."""

    def __init__(self, folder: Path) -> None:
        """Create the folder if need be; raise UsageError if it cannot be written."""
        self.folder = folder
        self.saved: list[Path] = []
        self.already_there: list[Path] = []
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise self._unwritable(error) from error

    def add(self, modules: Sequence[str], ending: str = ".ll") -> None:
        """Save one compile's modules as one file, unless they hold no code or are there already."""
        texts = [module for module in modules if not module.startswith(_BITCODE)]
        # Triton gives one whole module, which is saved just as its LLVM gets it.
        module = link(texts) if texts and ending == ".ll" else "".join(texts)
        name = file_name(module)
        if name is None:
            return
        path = self.folder / (name.removesuffix(".ll") + ending)
        if path in self.saved or path in self.already_there:
            return
        try:
            if path.exists():
                self.already_there.append(path)
            else:
                _write_whole(path, module.encode("latin-1"))
                self.saved.append(path)
        except OSError as error:
            raise self._unwritable(error) from error

    def _unwritable(self, error: OSError) -> UsageError:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        return UsageError(f"Cannot write to {str(self.folder)!r}: {cause}.")


def _write_whole(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
