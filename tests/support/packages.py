"""Big packages that only slow tests need, kept beside the toolchain cache."""

import subprocess
import sys
import tempfile
from pathlib import Path

from ptxstress.toolchains import cache


def fetch(*requirements):
    """A folder for ``sys.path`` that holds these exact releases, without their dependencies."""
    folder = cache.root().parent / "test-packages" / "+".join(requirements)
    folder = folder / sys.implementation.cache_tag
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", *requirements]
            subprocess.run([*install, "--target", f"{scratch}/whole"], check=True)
            if not folder.exists():
                Path(scratch, "whole").rename(folder)
    return folder
