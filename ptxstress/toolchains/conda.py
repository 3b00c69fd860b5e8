"""Download conda-forge's libLLVM.

py-rattler runs in a child process, ``conda_child``, to keep the caller's process clean. It needs
its certificates and proxies in the environment, and it leaves threads behind.
"""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ptxstress.model.errors import ToolchainError
from ptxstress.model.progress import Progress
from ptxstress.toolchains import cache, condarc, failures, local, wheels
from ptxstress.toolchains.specs import Release

_RATTLER = "py-rattler>=0.30"
PATIENCE_SECONDS = 300.0
"""How long a download may stall. It is long because fetching the index reports no progress."""


def fetch(release: Release, scratch: Path, progress: Progress) -> cache.Entry:
    """Install the newest libLLVM matching ``release``, with its dependencies, in ``scratch``."""
    settings = condarc.read()
    source = condarc.CHANNEL
    if settings.channels != (condarc.CHANNEL,):
        source = f"the configured mirror of {source}"
    request = {
        "version": release.version,
        "proxies": settings.proxies,
        "patience": PATIENCE_SECONDS,
        "verify": settings.verify,
        "prefix": str(scratch / "prefix"),
        "packages": str(scratch / "packages"),
        "index": str(cache.root() / "index"),
    }
    progress(f"looking up LLVM {release.version}", 0, None)
    path = os.pathsep.join([*sys.path, *_rattler(release, scratch)])
    environment, answers = settings.environment | {"PYTHONPATH": path}, []
    for channel in settings.channels:
        answers.append(_ask(request | {"channel": channel}, environment, scratch, progress))
        if "installed" in answers[-1]:
            break
    # Report an error before "no such version", since the mirror that failed may have the release.
    answer = min(answers, key=lambda each: ("installed" not in each, "error" not in each))
    if "versions" in answer:
        raise failures.unknown_version(release, source, answer["versions"])
    if "error" in answer:
        raise failures.download_failed(release, source, answer["error"])
    libraries = local.llvm_libraries(scratch / "prefix")
    if len(libraries) != 1:
        raise ToolchainError(f"The package of LLVM {answer['installed']} has no single libLLVM.")
    return cache.Entry(Release("llvm", answer["installed"]), scratch / "prefix", libraries[0])


def _rattler(release: Release, scratch: Path) -> list[str]:
    """The extra ``sys.path`` for the child: py-rattler is downloaded if it is not installed.

    From Python 3.14 on, installing ptxstress does not install py-rattler.
    """
    if find_spec("rattler"):
        return []
    if folder := wheels.borrow(_RATTLER, release, scratch):
        return [str(folder)]
    raise ToolchainError(
        f"LLVM {release.version} cannot be downloaded here: that takes {_RATTLER}, of which the"
        " package index has no wheel for this Python (free-threaded builds have none). Run"
        f" `ptxstress toolchain add {release.version}` once from another Python, which shares the"
        " cache, or give --llvm a library file or llvmlite==VERSION."
    )


def _ask(
    request: dict[str, Any], environment: dict[str, str], scratch: Path, progress: Progress
) -> dict[str, Any]:
    """Run the child, pass on its progress, and return its last message."""
    log = scratch / "stderr"
    with (
        log.open("wb") as stderr,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "ptxstress.toolchains.conda_child"],
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as child,
    ):
        assert child.stdin and child.stdout
        try:
            child.stdin.write(json.dumps(request) + "\n")
            child.stdin.flush()
            for line in child.stdout:
                message: dict[str, Any] = json.loads(line)
                if "progress" not in message:
                    return message
                progress(*message["progress"])
            status = child.wait()
        finally:
            child.kill()
    last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
    return {"error": last_words or f"the downloader ended with status {status}"}
