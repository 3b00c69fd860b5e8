"""Reads a bundle, and refuses one with a missing or altered file."""

import os
from dataclasses import replace
from pathlib import Path

from ptxstress.bundles import headers
from ptxstress.bundles.bundle import Bundle
from ptxstress.bundles.files import checksum
from ptxstress.bundles.manifest import (
    BASELINE,
    MANIFEST,
    OUTPUT,
    STDERR,
    Damaged,
    Manifest,
    decode,
)
from ptxstress.compilers.registry import back_end
from ptxstress.inputs import files, ledger, text
from ptxstress.inputs.veil import with_home
from ptxstress.model.errors import InputError, UsageError
from ptxstress.model.module import Module
from ptxstress.model.settings import DEFAULT_CPU, DEFAULT_OPT, CompileOptions
from ptxstress.model.toolchain import Toolchain
from ptxstress.model.words import join
from ptxstress.trials.classifier import Observation

_SUGGESTIONS = 3


def read(path: str | os.PathLike[str]) -> Bundle:
    """Read the bundle at ``path``, which is its folder or its manifest. Raises InputError."""
    folder, manifest, content = _open(path)
    if (originals := ledger.look_up(text.decode(content[MANIFEST]))) is None:
        manifest = with_home(manifest)
    else:
        content |= originals
        manifest = decode(text.decode(content[MANIFEST]), str(folder))
    fault = manifest.fault
    texts = {
        name: content[name].decode(errors="replace")
        for name in (BASELINE, OUTPUT, STDERR)
        if name in content
    }
    seen = Observation(
        0,
        fault.outcome,
        fault.kind,
        texts.get(OUTPUT),
        fault.diagnostics,
        fault.message,
        texts.get(STDERR, ""),
        fault.in_flight,
        fault.backtraces,
    )
    bundle = Bundle(
        manifest.kind,
        manifest.summary,
        manifest.toolchain,
        _open_options(manifest.options, manifest.toolchain),
        manifest.validators,
        manifest.timeout,
        tuple(
            Module(e.path, content[e.file], e.probe, e.passes, e.salted, e.is_ir)
            for e in manifest.modules
        ),
        texts[BASELINE],
        seen,
        manifest.trial,
        manifest.rate.failures,
        manifest.rate.compiles,
        manifest.schedule,
        manifest.ignore_names,
        manifest.folder,
        is_own=originals is not None,
    )
    return headers.unpacked(bundle, folder.resolve())


def protect(path: str | os.PathLike[str], outputs: list[str]) -> None:
    """Raise a UsageError if writing one of ``outputs`` would overwrite a file of the bundle."""
    folder, manifest, _ = _open(path)
    own = {os.path.realpath(folder / name) for name in (MANIFEST, *manifest.files)}
    for output in outputs:
        if os.path.realpath(output) in own:
            raise UsageError(f"{output} is a file of the bundle; choose another name")


def _open(path: str | os.PathLike[str]) -> tuple[Path, Manifest, dict[str, bytes]]:
    folder = _folder(Path(os.path.expanduser(path)))  # noqa: PTH111
    try:
        written = _read(folder, MANIFEST)
        manifest = decode(text.decode(written), str(folder))
        content = {name: _checked(folder, name, sha256) for name, sha256 in manifest.files.items()}
    except Damaged as damage:
        raise InputError(f"the bundle {folder} is damaged: {damage}") from None
    return folder, manifest, content | {MANIFEST: written}


def _folder(path: Path) -> Path:
    try:
        if path.name == MANIFEST and path.is_file():
            return path.parent
        if not path.is_dir():
            problem = "a bundle is a folder" if path.exists() else "there is no such folder"
        elif os.path.lexists(path / MANIFEST):
            return path
        elif inside := sorted([*path.glob(f"*/{MANIFEST}"), *path.glob(f"*/*/{MANIFEST}")]):
            problem = f"it holds {join([str(each.parent) for each in inside], _SUGGESTIONS)}"
        else:
            problem = f"it has no {MANIFEST}"
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    raise InputError(f"{path} is not a bundle: {problem}")


def _read(folder: Path, name: str) -> bytes:
    if not os.path.lexists(folder / name):
        raise Damaged(f"{name} is missing")
    try:
        return files.read(folder / name)
    except files.Unusable as reason:
        raise Damaged(f"{name}: {reason}") from None


def _checked(folder: Path, name: str, sha256: str) -> bytes:
    """Read a file and verify its checksum, allowing for a checkout that added CRLF line ends."""
    found = _read(folder, name)
    for content in (found, found.replace(b"\r\n", b"\n")):
        if checksum(content) == sha256.lower():
            return content
    raise Damaged(f"{name} has been altered (its checksum does not match)")


def _open_options(options: CompileOptions, toolchain: Toolchain) -> CompileOptions:
    """Unset a CPU or level that equals the default, since some toolchains refuse any value."""
    cpu = None if options.cpu == DEFAULT_CPU == back_end(toolchain).default_cpus[0] else options.cpu
    return replace(options, cpu=cpu, opt=None if options.opt == DEFAULT_OPT else options.opt)
