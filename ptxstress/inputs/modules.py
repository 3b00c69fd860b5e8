"""Load the modules of a run: the user's files and the built-in probes."""

import re
from pathlib import Path
from typing import Literal

from ptxstress.inputs import files, kinds, text
from ptxstress.ir import features, reader, strays
from ptxstress.model.module import Module, ModuleStatus

PROBE_PREFIX = "probe:"
Takes = Literal["ir", "cuda", "calls", "any"]
"""What a compiler takes: LLVM IR, CUDA C++, the compiles of a captured script, or any file."""
SUFFIXES: dict[Takes, tuple[str, ...]] = {
    "ir": (".ll", ".llir", ".bc"),
    "cuda": (".cu",),
    "calls": (".json",),
    "any": (),
}

_OTHER_WAYS = "; `--llvm nvrtc` compiles CUDA, and `--raw` hands any file to a function"
_ARCHITECTURES = ("nvptx", "nvptx64", "unknown", "")


def load(paths: files.PathList, takes: Takes = "ir") -> tuple[list[Module], list[ModuleStatus]]:
    """The usable modules under ``paths``, and the files excluded, each with its reason.

    Raises InputError for a path that does not exist, or a folder with no such file.
    """
    modules, excluded = [], []
    names: set[str] = set()
    hint = _OTHER_WAYS if takes == "ir" else ""
    for path in files.find(paths, SUFFIXES[takes], hint, has_headers=takes == "cuda"):
        name = text.printable(path)
        while name in names or name.startswith(PROBE_PREFIX):
            name = f"/.{name}" if name.startswith("/") else f"./{name}"
        names.add(name)
        try:
            data = files.read(path)
            if takes != "any":
                data = _cuda(data, path) if takes == "cuda" else _ir(data)
            modules.append(Module(name, data))
        except files.Unusable as reason:
            excluded.append(ModuleStatus(name, False, "excluded", str(reason)))
    return modules, excluded


def probes() -> list[Module]:
    """The small modules that ship with the package, in order of name."""
    return [
        Module(PROBE_PREFIX + path.name, _ir(path.read_bytes()), probe=True)
        for path in sorted(Path(__file__).with_name("probes").glob("*.ll"))
    ]


def _cuda(data: bytes, path: str) -> bytes:
    """The CUDA source behind a ``#line`` with its path, for finding headers and for errors."""
    if (kind := kinds.identify(data)) not in (kinds.CUDA_SOURCE, None):
        raise files.Unusable(f"it is {kind}, not CUDA source")
    if not (source := text.decode(data)):
        raise files.Unusable("it is empty")
    if reason := text.early_end(source):
        raise files.Unusable(reason)
    origin = str(Path(path).absolute())
    can_be_quoted = origin.isprintable() and not {'"', "\\"} & set(origin)
    return (f'#line 1 "{origin}"\n' * can_be_quoted + source).encode()


def _ir(data: bytes) -> bytes:
    kind = kinds.identify(data)
    if kind == kinds.BITCODE:
        return data
    if kind == kinds.PTX:
        raise files.Unusable("it is PTX, not LLVM IR; `ptxstress validate` checks PTX")
    if kind == kinds.CUDA_SOURCE:
        raise files.Unusable(f"it is {kind}, not LLVM IR{_OTHER_WAYS}")
    if kind not in (kinds.IR, None):
        raise files.Unusable(f"it is {kind}, not LLVM IR")
    source = _normalise(data)
    if reason := text.early_end(source) or strays.explain(source):
        raise files.Unusable(reason)
    if not reader.statements(source):
        raise files.Unusable("it is empty but for comments" if source else "it is empty")
    if (triple := features.triple(source) or "").partition("-")[0] not in _ARCHITECTURES:
        raise files.Unusable(f"it targets {text.printable(triple[:80])}, not NVPTX")
    return source.encode()


def _normalise(data: bytes) -> str:
    """Plain UTF-8 text in which every string holds the bytes that LLVM would have read."""
    source = text.characters(data)
    # If every line ends in CRLF, a CR inside a string came from converting the line ends.
    literal_cr = "\r" in source and source.count("\n") > source.count("\r\n")
    if literal_cr or not source.isascii():
        raw = re.compile(r"\\\\|(\\?)([\udc80-\udcff" + (r"\r])" if literal_cr else "])"))
        source = reader.rewrite_strings(source, lambda string: raw.sub(_escape, string))
    return text.plain(source)


def _escape(match: re.Match[str]) -> str:
    if match[2] is None:
        return match[0]
    return ("\\5C" if match[1] else "") + f"\\{ord(match[2]) & 0xFF:02X}"
