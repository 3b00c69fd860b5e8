"""Loads, while the tracer works, what describing its findings will need."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ptxstress.bundles import reproducer
from ptxstress.model.toolchain import Toolchain
from ptxstress.native.symbols import library
from ptxstress.worker import machine


@contextmanager
def preloading(toolchain: Toolchain) -> Iterator[Callable[[], None]]:
    """Give a function that starts the loading, if a core is spare. The block's end awaits it."""
    thread = threading.Thread(target=_load, args=(toolchain,), daemon=True)
    try:
        yield thread.start if machine.cores() > 1 else lambda: None
    finally:
        if thread.is_alive():
            thread.join()


def _load(toolchain: Toolchain) -> None:
    with suppress(Exception):  # it fails again, and is reported, where it is needed
        if path := toolchain.ran or toolchain.library:
            library(str(Path(path).resolve()))
        reproducer.preload(toolchain)
