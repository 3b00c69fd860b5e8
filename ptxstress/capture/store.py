"""The folder of captured modules."""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from ptxstress.capture.linking import link
from ptxstress.capture.naming import file_name
from ptxstress.inputs import pipelines
from ptxstress.ir import nvvm_flags
from ptxstress.model.errors import UsageError
from ptxstress.model.module import is_bitcode
from ptxstress.model.pipeline import MANIFEST, Pipeline, Script


class Store:
    """Writes each distinct compile once. Several stores may share a folder, even concurrently."""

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

    def add(self, modules: Sequence[str], ending: str = ".ll", flags: Sequence[str] = ()) -> None:
        """Save one compile's modules as one file, unless they hold no code or are there already.

        The modules are bytes read as Latin-1, and ``flags`` are those that libNVVM was given.
        """
        if ending == ".bc":
            digest = hashlib.sha256(modules[0].encode("latin-1")).hexdigest()
            return self._save(f"kernel-{digest[:10]}.bc", modules[0])
        texts = [module for module in modules if not is_bitcode(module.encode("latin-1"))]
        # Triton gives one whole module, which is saved just as its LLVM gets it.
        module = link(texts) if texts and ending == ".ll" else "".join(texts)
        module += nvvm_flags.as_comment(flags)
        name = file_name(module, flags)
        return self._save(name.removesuffix(".ll") + ending, module) if name else None

    def _save(self, name: str, module: str) -> None:
        path = self.folder / name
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

    def add_calls(self, noted: Sequence[Any]) -> int:
        """Write the calls to the manifest, replacing their scripts' old ones. Return how many."""
        scripts: dict[object, Script] = {}
        for script in msgspec.convert(noted, list[Script]):
            scripts.setdefault((script.file, script.arguments), script).calls.update(script.calls)
        if not scripts:
            return 0
        path, folder = self.folder / MANIFEST, os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            earlier, is_own = pipelines.read(path) if path.exists() else (Pipeline(()), True)
            kept = [each for each in earlier.scripts if (each.file, each.arguments) not in scripts]
            if kept and not is_own:
                raise UsageError(f"{path} names scripts that you did not capture here; remove it.")
            _write_whole(path, pipelines.encode(Pipeline((*kept, *scripts.values()))))
        except OSError as error:
            raise self._unwritable(error) from error
        finally:
            os.close(folder)
        return sum(len(script.calls) for script in scripts.values())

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
