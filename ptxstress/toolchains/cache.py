"""The store of downloaded toolchains.

A toolchain is built in ``staging/`` under a lock, and appears in ``toolchains/`` by one rename, so
readers need no lock and never see half of one. Everything is under a folder named for the cache's
format, such as ``v1``, so that releases of ptxstress with different formats can share a cache.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ptxstress.model.errors import ToolchainError
from ptxstress.model.progress import Progress, silent
from ptxstress.toolchains.specs import Release, parse_release

FORMAT = 1
MANIFEST = "toolchain.json"


@dataclass(frozen=True)
class Entry:
    """A whole toolchain: its exact release, its folder, and its library within that folder."""

    release: Release
    folder: Path
    library: Path

    def disk_size(self) -> int:
        return sum(path.lstat().st_size for path in self.folder.rglob("*"))


Fetcher = Callable[[Release, Path, Progress], Entry]
"""Downloads a release to somewhere inside the given scratch folder, or raises ToolchainError."""


def root() -> Path:
    """The cache's folder for this ``FORMAT``. It may not exist yet."""
    if chosen := os.environ.get("PTXSTRESS_CACHE"):
        base = Path(os.path.expanduser(chosen))  # noqa: PTH111 (pathlib raises for an unknown user)
    else:
        import platformdirs

        base = platformdirs.user_cache_path("ptxstress", appauthor=False)
    return base.absolute() / f"v{FORMAT}"


def folder_of(release: Release) -> Path:
    """The folder in which an exact release is installed."""
    return root() / "toolchains" / f"{release.package}-{release.version}"


def entries() -> list[Entry]:
    """The cached toolchains, by package and then by version. Damaged ones are left out."""
    try:
        folders = list((root() / "toolchains").iterdir())
    except OSError:
        return []
    found = filter(None, map(_read, folders))
    return sorted(found, key=lambda entry: (entry.release.package, entry.release.numbers))


def find(release: Release) -> Entry | None:
    """The newest cached toolchain that matches ``release``."""
    return next((entry for entry in reversed(entries()) if release.admits(entry.release)), None)


def ensure(release: Release, fetch: Fetcher, progress: Progress = silent) -> Entry:
    """The cached toolchain for ``release``, fetched first if it is missing or damaged."""
    if entry := find(release):
        return entry
    with _workspace(release, progress) as scratch:
        return find(release) or _publish(fetch(release, scratch, progress), scratch)


def remove(specs: Sequence[str]) -> list[Release]:
    """Delete the cached toolchains that match ``specs``, damaged or not, and return them.

    Raises ToolchainError if there are none, or if a spec names no release.
    """
    if strays := [spec for spec in specs if not parse_release(spec)]:
        raise _not_held(strays)
    removed = []
    for wanted in filter(None, map(parse_release, specs)):
        for folder in sorted((root() / "toolchains").glob(f"{wanted.package}-*")):
            cached = Release(wanted.package, folder.name.partition("-")[2])
            if wanted.admits(cached):
                with _workspace(wanted, silent) as scratch, suppress(FileNotFoundError):
                    folder.rename(scratch / "removed")
                removed.append(cached)
    if not removed:
        raise _not_held(specs)
    return removed


def _not_held(specs: Sequence[str]) -> ToolchainError:
    return ToolchainError(
        f"The cache does not hold {', '.join(specs)}; see `ptxstress toolchain list`."
    )


def _read(folder: Path) -> Entry | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        release = Release(manifest["package"], str(manifest["version"]))
        library = folder / manifest["library"]
        whole = folder == folder_of(release) and library.stat().st_size == manifest["size"]
        whole = whole and all((folder / name).exists() for name in manifest.get("files", ()))
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return Entry(release, folder, library) if whole else None


def _publish(staged: Entry, scratch: Path) -> Entry:
    library = staged.library.relative_to(staged.folder)
    manifest = {
        "package": staged.release.package,
        "version": staged.release.version,
        "library": library.as_posix(),
        "size": staged.library.stat().st_size,
        "files": sorted(
            path.relative_to(staged.folder).as_posix()
            for path in staged.folder.rglob("*")
            if path.is_file() and path.suffix != ".pyc"
        ),
    }
    (staged.folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    final = folder_of(staged.release)
    final.parent.mkdir(exist_ok=True)
    with suppress(FileNotFoundError):
        final.rename(scratch / "damaged")
    staged.folder.rename(final)
    return Entry(staged.release, final, final / library)


@contextmanager
def _workspace(release: Release, progress: Progress) -> Iterator[Path]:
    """Hold the lock of ``release``, and yield a scratch folder on the cache's own file system."""
    import filelock

    # 14 and 14.0.6 may turn out to be the same release, so they share a lock.
    key = f"llvm-{release.numbers[0]}" if release.package == "llvm" else folder_of(release).name
    staging = root() / "staging" / key
    try:
        (root() / "locks").mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(root() / "locks" / f"{key}.lock")
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2)
            except filelock.Timeout:
                progress(f"waiting for another download of {release.spec}", 0, None)
        try:
            shutil.rmtree(staging, ignore_errors=True)  # what a killed run left
            staging.mkdir(parents=True, exist_ok=True)
            yield Path(tempfile.mkdtemp(dir=staging))
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            lock.release()
    except OSError as error:
        raise ToolchainError(
            f"The toolchain cache {root().parent} cannot be written: {error.strerror or error};"
            " set PTXSTRESS_CACHE to another folder."
        ) from error
