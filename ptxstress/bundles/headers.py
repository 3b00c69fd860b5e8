"""Copies into a bundle the user's headers that its CUDA modules include."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ptxstress.bundles.bundle import Bundle
from ptxstress.compilers.nvrtc import ORIGIN
from ptxstress.compilers.registry import abilities

FOLDER = "headers"
_SEARCH_PATH = re.compile(r"(-I=?|--include-path=)(.+)", re.DOTALL)
_FIRST_HEADER = re.compile(r"(--pre-include=|-include=)(.+)", re.DOTALL)
_NAMED = re.compile(rb'^[ \t]*#[^\n]*?["<]([^">\n]+)[">]', re.MULTILINE)
"""A file name in any directive, not just ``#include``, since a macro may name a header."""


def packed(bundle: Bundle) -> tuple[Bundle, dict[str, bytes]]:
    """The bundle with its include paths rewritten to lie in its folder, and the headers to copy
    there. The headers keep their places relative to one another."""
    origins = [Path(os.fsdecode(o[1])) for m in bundle.modules if (o := ORIGIN.match(m.data))]
    if abilities(bundle.toolchain).takes != "cuda" or not origins:
        return bundle, {}
    flags = bundle.options.llvm_options
    folders = [_absolute(found[2]) for found in map(_SEARCH_PATH.fullmatch, flags) if found]
    first = [found[2] for found in map(_FIRST_HEADER.fullmatch, flags) if found]
    files = dict(_included([*map(_absolute, origins), *_found(first, [Path(), *folders])], folders))
    top = os.path.commonpath([*folders, *(_absolute(each).parent for each in (*origins, *files))])
    home = Path.home()

    def inside(path: str | Path) -> str:
        whole = _absolute(path)
        if whole.is_relative_to(home) and home.is_relative_to(top):  # hide the home folder's name
            return str(Path(FOLDER, "home", whole.relative_to(home)))
        return str(Path(FOLDER, whole.relative_to(top)))

    moved = _moved(bundle, lambda path: inside(path) if _absolute(path).exists() else path)
    return moved, {inside(path): content for path, content in files.items()}


def unpacked(bundle: Bundle, folder: Path) -> Bundle:
    """The bundle with its include paths made absolute, so that it compiles from any folder."""
    if abilities(bundle.toolchain).takes != "cuda":
        return bundle
    return _moved(bundle, lambda p: str(folder / p) if Path(p).parts[:1] == (FOLDER,) else p)


def _moved(bundle: Bundle, move: Callable[[str], str]) -> Bundle:
    def flag(text: str) -> str:
        found = _SEARCH_PATH.fullmatch(text) or _FIRST_HEADER.fullmatch(text)
        return found[1] + move(found[2]) if found else text

    def origin(found: re.Match[bytes]) -> bytes:
        return b'#line 1 "%s"\n' % os.fsencode(move(os.fsdecode(found[1])))

    return replace(
        bundle,
        modules=tuple(replace(m, data=ORIGIN.sub(origin, m.data)) for m in bundle.modules),
        options=replace(bundle.options, llvm_options=tuple(map(flag, bundle.options.llvm_options))),
    )


def _included(files: list[Path], folders: Sequence[Path]) -> Iterator[tuple[Path, bytes]]:
    """Yield these files and all that they may include, directly or not, with their contents."""
    for path in files:
        with suppress(OSError):
            yield path, (content := path.read_bytes())
            names = map(os.fsdecode, _NAMED.findall(content))
            files += [
                new for new in _found(list(names), [path.parent, *folders]) if new not in files
            ]


def _found(names: Sequence[str], folders: Sequence[Path]) -> list[Path]:
    candidates = (_absolute(folder / name) for name in names for folder in folders)
    return list(dict.fromkeys(filter(os.path.isfile, candidates)))


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - links stay as they are named
