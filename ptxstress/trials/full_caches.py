"""Finds the caches on disk that are already full, and hides them where that is safe.

A file of the user's is part of a cache if the compiles read it, and give the same output without it
while they write it anew or while it holds that output. No name decides: files are hidden on trial.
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
"""Makes the baselines. It is asked for the same options more than once, and should remember."""


@dataclass(frozen=True)
class Files:
    """What the baselines have shown of the compiler's files."""

    hidden: tuple[str, ...] = ()
    """The folders of the caches that were found full, and are hidden."""
    full: str | None = None
    """The folder of one that could not be hidden."""
    are_written: bool = False


def hide_full_caches(options: CompileOptions, attempt: Attempt) -> tuple[CompileOptions, Files]:
    """The options under which the compiles really run. One cache may lie behind another."""
    outputs, footprint = attempt(options)
    search, hidden = _Search(attempt, outputs), list[str]()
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
    def __init__(self, attempt: Attempt, outputs: Outputs) -> None:
        self._attempt, self._outputs, self._tries = attempt, outputs, 0
        self._tried: set[str] = set()
        self.kept: set[str] = set()
        """The entries of a cache without which the output is not the same."""

    def is_harmless(self, options: CompileOptions) -> bool:
        outputs = self._attempt(options)[0]
        return outputs.keys() == self._outputs.keys() and all(
            Baseline(_text(ptx)).classify(_text(outputs[key])) != "different"
            for key, ptx in self._outputs.items()
        )

    def entries(self, options: CompileOptions, read: set[str]) -> set[str]:
        """Hides all files at once, and where the compiler needs some, a part at a time."""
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
    """By suffix, or else by the folders just below the one that holds them all."""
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
