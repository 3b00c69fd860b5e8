"""Find and read PTX files."""

import os
from pathlib import Path

from ptxstress.inputs import files, kinds
from ptxstress.inputs.text import decode, early_end, printable
from ptxstress.model.errors import InputError


def find(paths: files.PathList) -> list[Path]:
    """The files named, and the ``.ptx`` files below the folders named, sorted and once each."""
    return [Path(path) for path in files.find(paths, (".ptx",))]


def read(path: str | os.PathLike[str]) -> str:
    """The file's text, normalised. Raises InputError if it is unreadable or of another kind.

    Text that is merely not valid PTX is returned, for the validators to judge.
    """
    try:
        return _text(files.read(path))
    except files.Unusable as reason:
        raise InputError(f"{printable(os.fspath(path))}: {reason}.") from reason


def _text(data: bytes) -> str:
    kind = kinds.identify(data)
    if kind in (kinds.IR, kinds.BITCODE):
        raise files.Unusable(f"it is {kind}, not PTX; `ptxstress run` takes IR")
    if kind not in (kinds.PTX, None):
        raise files.Unusable(f"it is {kind}, not PTX")
    text = decode(data)
    if not text:
        raise files.Unusable("it is empty")
    if reason := early_end(text):
        raise files.Unusable(reason)
    return text
