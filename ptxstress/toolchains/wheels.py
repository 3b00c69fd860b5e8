"""Download wheels with pip, so that the user's index and certificates apply.

llvmlite reaches its library through ctypes, so a wheel that was built for any CPython will do.
"""

import os
import re
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

from ptxstress.model.errors import ToolchainError
from ptxstress.model.progress import Progress
from ptxstress.toolchains import failures, local
from ptxstress.toolchains.cache import Entry
from ptxstress.toolchains.specs import Release

# A release has wheels for about four versions of Python in a row, so these reach every one.
_PYTHONS = ("3.8", "3.11", "3.14", "3.6")
# `python -m pip`, which ends when its stdin closes and so does not outlive a killed parent.
_PIP = """
import os, runpy, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""
_UNREACHABLE = re.compile(r"after connection broken by '(.*)':|Could not fetch URL \S+ (.*)")
_REFUSED = re.compile(r"Could not fetch URL \S+ (?!404 ).*\n")
_OFFERED = re.compile(r"\(from versions: (.*)\)")


def fetch(release: Release, scratch: Path, progress: Progress) -> Entry:
    """Unpack the wheel of ``release`` inside ``scratch``."""
    offered: set[str] = set()
    for python in dict.fromkeys(("{}.{}".format(*sys.version_info), *_PYTHONS)):
        progress(f"downloading {release.spec}", 0, None)
        result = _download(scratch, release.spec, "--python-version", python)
        if result.returncode == 0:
            return _unpack(release, scratch)
        versions = _OFFERED.search(result.stderr)
        if versions is None or _UNREACHABLE.search(result.stderr):
            raise failures.download_failed(release, "the package index", _cause(result))
        offered.update(v for v in versions[1].split(", ") if v.replace(".", "").isdecimal())
    raise failures.unknown_version(release, "The package index", offered)


def borrow(requirement: str, release: Release, scratch: Path) -> Path | None:
    """Unpack a tool that the download of ``release`` needs; None if this Python has no wheel."""
    result = _download(scratch, requirement)
    if result.returncode == 0:
        return _extract(release, scratch)
    if _OFFERED.search(result.stderr) and not _UNREACHABLE.search(result.stderr):
        return None
    cause = f"{_cause(result)}; this Python needs {requirement} from there, or installed"
    raise failures.download_failed(release, "the package index", cause)


def _download(scratch: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-P", "-c", _PIP, "download", *arguments, "--no-deps"]
    command += ["--only-binary=:all:", "--dest", str(scratch)]
    command += ["-vv", "--no-input", "--no-color", "--disable-pip-version-check"]
    environment = {
        "PIP_RETRIES": "2",
        **os.environ,
        # These settings protect the user's environment, which this download does not touch.
        "PIP_CONSTRAINT": os.devnull,
        "PIP_REQUIRE_HASHES": "0",
        "PIP_REQUIRE_VIRTUALENV": "0",
        "TMPDIR": str(scratch),
    }
    lifeline, held = os.pipe()
    try:
        result = subprocess.run(
            command, env=environment, stdin=lifeline, capture_output=True, errors="replace"
        )
    finally:
        os.close(lifeline)
        os.close(held)
    # pip treats an index that answers with an error as empty, and shows the error only with -vv.
    result.stderr += "".join(_REFUSED.findall(result.stdout))
    return result


def _cause(result: subprocess.CompletedProcess[str]) -> str:
    if unreachable := _UNREACHABLE.search(result.stderr):
        detail = unreachable[1] or unreachable[2]
        plain = re.search(r"\[(?:Errno -?\d+|SSL[^]]*)\] ([^'(\"]+)", detail)
        answer = re.search(r"too many (\d{3}) error responses", detail)
        if answer:
            return f"it answered with the error {answer[1]}"
        return plain[1] if plain else detail.removesuffix(" - skipping")
    lines = [line for line in result.stderr.splitlines() if line.strip()]
    if not lines:
        return f"pip ended with status {result.returncode}"
    errors = [line for line in lines if line.startswith("ERROR: ") and not line.endswith(":")]
    return (errors[0] if errors else lines[-1]).removeprefix("ERROR: ")


def _extract(release: Release, scratch: Path) -> Path:
    try:
        with zipfile.ZipFile(next(scratch.glob("*.whl"))) as archive:
            archive.extractall(scratch / "root")
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise failures.download_failed(release, "the package index", str(error)) from error
    return scratch / "root"


def _unpack(release: Release, scratch: Path) -> Entry:
    folder = _extract(release, scratch)
    library = local.llvmlite_library(folder / "llvmlite")
    if library is None:
        raise ToolchainError(f"The wheel of {release.spec} holds no llvmlite library.")
    return Entry(release, folder, library)
