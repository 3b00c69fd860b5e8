"""A private record of the bundles, captures and reduced modules that this user has made.

Each entry is a folder, readable only by the user, with the originals of the files in which ``veil``
hid secrets. It is named by a hash of the manifest, so an edited manifest has no entry.
"""

import hashlib
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

import platformdirs

from ptxstress.inputs.text import plain


def enter(manifest: str, originals: Mapping[str, bytes]) -> None:
    """Record ``manifest`` as this user's. If writing fails, it will count as someone else's."""
    folder = _folder(manifest)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, content in originals.items():
            (folder / quote(name, safe="")).write_bytes(content)
    except OSError:
        forget(manifest)


def forget(manifest: str) -> None:
    shutil.rmtree(_folder(manifest), ignore_errors=True)


def look_up(manifest: str) -> dict[str, bytes] | None:
    """The original files by name; None unless this user recorded this very manifest."""
    with suppress(OSError):
        return {unquote(path.name): path.read_bytes() for path in _folder(manifest).iterdir()}
    return None


def _folder(manifest: str) -> Path:
    digest = hashlib.sha256(plain(manifest).strip().encode(errors="replace")).hexdigest()
    return platformdirs.user_state_path("ptxstress") / "made" / digest
