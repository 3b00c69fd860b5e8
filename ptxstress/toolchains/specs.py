"""The syntax of toolchain specs."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ptxstress.model.errors import UsageError

Package = Literal["llvm", "llvmlite"]

MAX_RANGE = 100

_LLVM = re.compile(r"[0-9]{1,4}(\.[0-9]{1,4}){0,2}")
_LLVMLITE = re.compile(r"llvmlite\s*==\s*(.*)", re.DOTALL)
_LLVMLITE_VERSION = re.compile(r"[0-9]{1,4}(\.[0-9]{1,4}){1,2}((a|b|rc|\.post|\.dev)[0-9]{1,4})?")
_RANGE = re.compile(r"([0-9]{1,9})\s*\.\.\s*([0-9]{1,9})")
_NATIVE = re.compile(r"(?P<path>.+?):(?P<symbol>[A-Za-z_][\w.$]*(::\w+)*)", re.DOTALL)
_LIBRARY_SUFFIX = re.compile(r"\.(so(\.[0-9]+)*|dylib)$")
_SLIPS = (
    (r"(?i)(?:lib)?llvm[-_ =@]*v?([0-9]+(?:\.[0-9]+){0,2})", r"write it as \1"),
    (r"(?i)llvmlite[-_ =@]*v?([0-9]+(?:\.[0-9]+){1,2})", r"write it as llvmlite==\1"),
    (r"([0-9]+)(?:-|:|\.{3})([0-9]+)", r"a range, for `ptxstress compare`, is written \1..\2"),
    (r"[0-9]+\.\.[0-9]+|[^/,]+(?:,[^/,]*)+", "`ptxstress compare` takes several"),
    (r"(?i)(?:lib)?(triton|nvrtc|nvvm)(?:[-_ =@]*v?[0-9.]+)?", r"the installed one is \1"),
    (r"([^/]+)\.py:([\w.]+)", r"write it as \1:\2"),
    (r"(.+)/([^/]+)\.py:([\w.]+)", r"write it as \2:\3, with \1 on PYTHONPATH"),
)
"""Specs that are almost right, and what to write instead."""


@dataclass(frozen=True)
class Release:
    """A published toolchain: conda-forge's libLLVM, or a wheel of llvmlite."""

    package: Package
    version: str
    """For LLVM it may be partial, such as ``14``."""

    @property
    def spec(self) -> str:
        return self.version if self.package == "llvm" else f"llvmlite=={self.version}"

    @property
    def numbers(self) -> tuple[int, ...]:
        """The version as a key to sort by."""
        return tuple(map(int, re.findall(r"[0-9]+", self.version)))

    def admits(self, other: "Release") -> bool:
        """Whether ``other`` matches this release. A partial version such as 14 matches 14.0.6."""
        if self.package == other.package == "llvm":
            return f"{other.version}.".startswith(f"{self.version}.")
        return self == other


def parse_release(spec: str) -> Release | None:
    """The release that ``spec`` names, or None for a spec that needs no download."""
    if _LLVM.fullmatch(spec):
        return Release("llvm", ".".join(str(int(part)) for part in spec.split(".")))
    pinned = _LLVMLITE.fullmatch(spec)
    if pinned is None:
        return None
    version = pinned[1]
    if not _LLVMLITE_VERSION.fullmatch(version):
        raise UsageError(f"{spec!r} names no release; write it like llvmlite==0.36.0.")
    return Release("llvmlite", re.sub(r"^([0-9]+\.[0-9]+)(?!\.?[0-9])", r"\1.0", version))


def expand(text: str) -> list[str]:
    """The specs of a list such as ``8..11,14,llvmlite``, in order and each once.

    The path of something that exists is one spec, even if it holds a comma.
    """
    if "," in text and is_path(text):
        return [text]
    specs = [spec for item in text.split(",") for spec in _expand_item(item.strip())]
    if not specs:
        raise UsageError("The list of toolchains is empty; write it like 9,14,llvmlite or 8..23.")
    return list(dict.fromkeys(specs))


def hint(spec: str) -> str | None:
    """How to correct ``spec``, if it is a common mistake."""
    matches = ((re.fullmatch(pattern, spec), advice) for pattern, advice in _SLIPS)
    return next((match.expand(advice) for match, advice in matches if match), None)


def native_library(spec: str) -> str | None:
    """The ``PATH`` of a native function's spec, ``PATH:SYMBOL``; None for any other spec.

    ``a.b:f`` is a Python function, unless ``a.b`` is a file or has a suffix such as ``.so``.
    """
    found = _NATIVE.fullmatch(spec)
    if found is None or found["path"].endswith(".py"):
        return None
    path = found["path"]
    is_file = "." in path and os.path.isfile(path)  # noqa: PTH113 - Path raises on a long name
    return path if is_file or "/" in path or _LIBRARY_SUFFIX.search(path) else None


def function_name(spec: str) -> str:
    """What follows the colon, in the spec of a native or a Python function."""
    found = _NATIVE.fullmatch(spec)
    return found["symbol"] if found else ""


def is_path(spec: str) -> bool:
    """Whether a file or folder of that name can be seen."""
    try:
        return Path(spec).expanduser().exists()
    except (OSError, RuntimeError):
        return False


def _expand_item(item: str) -> list[str]:
    ends = _RANGE.fullmatch(item)
    if ends is None:
        return [item] if item else []
    first, last = int(ends[1]), int(ends[2])
    if first > last:
        raise UsageError(f"The range {item} is empty; write it as {last}..{first}.")
    if last - first >= MAX_RANGE:
        raise UsageError(f"The range {item} holds more than {MAX_RANGE} versions.")
    return [str(major) for major in range(first, last + 1)]
