"""This user's record of the bundles, captures and reduced modules that they have made.

An entry is a folder that is named for the text of a manifest, so any change to that text loses it.
It holds the originals of the files that were veiled, and only the user can read it.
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
    """Where that cannot be written, what was made counts as someone else's."""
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
    """The originals by name; None unless this user wrote the manifest as it stands."""
    with suppress(OSError):
        return {unquote(path.name): path.read_bytes() for path in _folder(manifest).iterdir()}
    return None


def _folder(manifest: str) -> Path:
    digest = hashlib.sha256(plain(manifest).strip().encode(errors="replace")).hexdigest()
    return platformdirs.user_state_path("ptxstress") / "made" / digest
