"""Where one run's bundles go: a numbered folder of its own under ``--out``."""

import itertools
import shutil
from contextlib import suppress
from pathlib import Path

from ptxstress.bundles.bundle import Bundle
from ptxstress.bundles.files import to_files
from ptxstress.bundles.manifest import MANIFEST
from ptxstress.inputs import ledger
from ptxstress.inputs.files import OUTPUT_MARKER


class BundleStore:
    """Writes each bundle atomically. A disk error loses the bundle, but never ends the run."""

    def __init__(self, out: str) -> None:
        self._out = Path(out)
        self._folder: Path | None = None
        self._saved: dict[str, Path] = {}
        self._manifests: dict[str, str] = {}
        self.problem: str | None = None
        """Why a bundle could not be written, if one could not."""

    def __contains__(self, name: str) -> bool:
        return name in self._saved

    def save(self, name: str, bundle: Bundle) -> str | None:
        """Write or rewrite the bundle ``name``. Return its path, or None if there is none."""
        return self.save_files(name, *to_files(bundle))

    def save_files(
        self, name: str, files: dict[str, bytes], originals: dict[str, bytes] | None = None
    ) -> str | None:
        try:
            self._write(name, files)
            self._forget(name)
            ledger.enter(
                self._manifests.setdefault(name, files[MANIFEST].decode()), originals or {}
            )
        except OSError as error:
            self.problem = f"A bundle could not be written to {self._out}: {error.strerror}."
        return str(self._saved[name]) if name in self._saved else None

    def keep_only(self, names: set[str]) -> None:
        """Remove the bundles not in ``names``: early ones that the final ones replace."""
        if self.problem is None:
            for name in set(self._saved) - names:
                shutil.rmtree(self._saved.pop(name), ignore_errors=True)
                self._forget(name)

    def _forget(self, name: str) -> None:
        if name in self._manifests:
            ledger.forget(self._manifests.pop(name))

    def _write(self, name: str, files: dict[str, bytes]) -> None:
        folder = self._folder = self._folder or self._claim_folder()
        final, staging, old = folder / name, folder / f".{name}.new", folder / f".{name}.old"
        try:
            for relative, content in files.items():
                (staging / relative).parent.mkdir(parents=True, exist_ok=True)
                (staging / relative).write_bytes(content)
            with suppress(FileNotFoundError):
                final.rename(old)
            self._saved[name] = staging.rename(final)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)

    def _claim_folder(self) -> Path:
        """Create the next numbered folder. ``mkdir`` is atomic, so two runs never get the same."""
        self._out.mkdir(parents=True, exist_ok=True)
        taken = [int(path.name) for path in self._out.iterdir() if path.name.isdecimal()]
        for number in itertools.count(max(taken, default=0) + 1):
            with suppress(FileExistsError):
                (folder := self._out / f"{number:04}").mkdir()
                break
        (folder / OUTPUT_MARKER).touch()
        return folder
