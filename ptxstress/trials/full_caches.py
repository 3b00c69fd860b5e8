"""Finds the caches on disk that are already full, and hides them where that is safe.

Files are recognised by hiding them and compiling again, never by name. A file that the compiles
read is part of a cache if the output is the same without it, and the file is either written anew or
contains that output.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ptxstress.files.installed import is_installed
from ptxstress.files.view import Footprint
from ptxstress.model.settings import CompileOptions
from ptxstress.ptx.baseline import Baseline

_CODE = re.compile(r"\.(py|pyc|pth|so[.0-9]*)$|/pyvenv\.cfg$|/__pycache__/.*\.pyc")
_MOST_TRIES, _LEVELS = 12, 2
_LARGEST_FILE = 64 << 20

Outputs = Mapping[object, bytes]
Attempt = Callable[[CompileOptions], tuple[Outputs, Footprint]]
"""Makes the baselines with the given options. It should cache, as options are asked for again."""


@dataclass(frozen=True)
class Files:
    """What making the baselines showed about the compiler's files."""

    hidden: tuple[str, ...] = ()
    """The folders of the caches that were found full, and are hidden."""
    full: str | None = None
    """The folder of a full cache that could not be hidden."""
    are_written: bool = False

    def __or__(self, other: "Files") -> "Files":
        hidden = tuple(dict.fromkeys(self.hidden + other.hidden))
        return Files(hidden, self.full or other.full, self.are_written or other.are_written)


def hide_full_caches(
    options: CompileOptions, attempt: Attempt, ignore_names: tuple[str, ...]
) -> tuple[CompileOptions, Files]:
    """Return options that hide the full caches, and what was found. One cache may mask another."""
    outputs, footprint = attempt(options)
    search, hidden = _Search(attempt, outputs, ignore_names), list[str]()
    for _ in range(_LEVELS):
        if not (entries := search.entries(options, footprint.read)):
            break
        hidden.append(folder := _folder_of(entries))
        ways = (_hiding(options, [folder]), _hiding(options, entries))
        options = next((way for way in ways if search.is_harmless(way)), options)
        footprint = attempt(options)[1]
        search.kept |= entries & footprint.read
    full = _folder_of(search.kept) if search.kept else None
    are_written = not all(map(_CODE.search, footprint.written))
    return options, Files(tuple(each for each in hidden if each != full), full, are_written)


class _Search:
    def __init__(self, attempt: Attempt, outputs: Outputs, ignore_names: tuple[str, ...]) -> None:
        self._attempt, self._outputs, self._tries = attempt, outputs, 0
        self._ignore_names = ignore_names
        self._tried: set[str] = set()
        self.kept: set[str] = set()
        """Cache entries that could not be hidden, as when the output changes without them."""

    def is_harmless(self, options: CompileOptions) -> bool:
        outputs = self._attempt(options)[0]
        return outputs.keys() == self._outputs.keys() and all(
            Baseline(_text(ptx), self._ignore_names).classify(_text(outputs[key])) != "different"
            for key, ptx in self._outputs.items()
        )

    def entries(self, options: CompileOptions, read: set[str]) -> set[str]:
        """Find the cache entries in ``read``: hide all, and then parts if the output changes."""
        files = {f for f in read - self._tried if not (is_installed(f) or _CODE.search(f))}
        self._tried |= files
        found, parts = set[str](), [files] if files else []
        while parts:
            part = parts.pop(0)
            holding = set(filter(self._holds_an_output, part))
            if (tries := self._tries + 1) > _MOST_TRIES:
                self.kept |= holding
                continue
            self._tries, without = tries, _hiding(options, part)
            written = part & self._attempt(without)[1].written
            if self.is_harmless(without):
                found |= written | holding
            elif len(smaller := _split(part)) > 1:
                parts += smaller
            else:  # one file that is written anew may be the user's settings
                self.kept |= holding | (written if len(written) > 1 else set())
        return found

    def _holds_an_output(self, path: str) -> bool:
        with suppress(OSError):
            if Path(path).stat().st_size < _LARGEST_FILE:
                data = Path(path).read_bytes()
                return any(ptx.strip() in data for ptx in self._outputs.values() if ptx.strip())
        return False


def _split(files: set[str]) -> list[set[str]]:
    """Group the files by suffix or, if that gives one group, by subfolder of their common
    folder."""
    top = Path(_folder_of(files))
    by_suffix, by_folder = defaultdict[object, set[str]](set), defaultdict[object, set[str]](set)
    for file in map(Path, sorted(files)):
        by_suffix[file.suffix[1:].isalpha() and file.suffix].add(str(file))
        by_folder[file.parent.relative_to(top).parts[:1]].add(str(file))
    return list((by_suffix if len(by_suffix) > 1 else by_folder).values())


def _hiding(options: CompileOptions, paths: Collection[str]) -> CompileOptions:
    return replace(options, cache_dirs=(*options.cache_dirs, *sorted(paths)))


def _folder_of(files: Collection[str]) -> str:
    return os.path.commonpath([Path(file).parent for file in files])


def _text(ptx: bytes) -> str:
    return ptx.decode(errors="replace")
