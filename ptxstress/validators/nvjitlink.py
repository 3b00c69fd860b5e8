"""The ``nvjitlink`` validator: NVIDIA's JIT as a library, which needs no GPU."""

import ctypes
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.toolchains import c_calls, nvidia
from ptxstress.validators import jit
from ptxstress.validators.jit_log import JitLog

# From nvJitLink.h.
_INPUT_PTX = 2
_UNRECOGNIZED_OPTION = 1


class NvJitLink:
    """One copy of the library."""

    def __init__(self, path: Path) -> None:
        self._library = ctypes.CDLL(str(path))
        self.release = c_calls.release(self._library, "nvJitLinkVersion")
        self.title = "nvJitLink {}.{}".format(*self.release)
        # Releases that have no cache do not know the option either.
        with self._open_link(["-arch=sm_75", "-no-cache"]) as (status, _):
            self._options = [] if status == _UNRECOGNIZED_OPTION else ["-no-cache"]

    def assemble(self, text: str, architecture: str, *, optimise: bool) -> JitLog:
        return self.link([text], architecture, optimise=optimise)

    def link(self, texts: Sequence[str], architecture: str, *, optimise: bool) -> JitLog:
        """Assemble the texts, which the log calls ``unit0`` and so on, and link them."""
        options = [f"-arch={architecture}", *self._options, *([] if optimise else ["-O0"])]
        # The embedded linker writes some errors only to stderr (before 12.9, all of them).
        with _stderr_caught() as log, self._open_link(options) as (status, link):
            if not link:
                return JitLog(False, f"nvJitLinkCreate returned {status}")
            for number, data in enumerate(map(jit.encode, texts)):
                size, name = ctypes.c_size_t(len(data) + 1), b"unit%d" % number
                status = status or self._library.nvJitLinkAddData(
                    link, _INPUT_PTX, data, size, name
                )
            if status:
                log.write(self._log(link))
            else:
                status = self._complete(link, log)
            log.seek(0)
            return JitLog(status == 0, log.read().decode(errors="replace"))

    def _complete(self, link: ctypes.c_void_p, log: IO[bytes]) -> int:
        """Finish the link in a forked child, at a cost of about 10 ms, and return its status.

        Some input makes the linker corrupt its heap, which would crash it on a later file.
        """
        if (child := os.fork()) == 0:
            status = 1
            try:
                status = self._library.nvJitLinkComplete(link)
                log.write(self._log(link))
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status < 0:
            log.write(b"\nits linker died of signal %d" % -status)
        return status

    def _log(self, link: ctypes.c_void_p) -> bytes:
        getters = ("nvJitLinkGetErrorLog", "nvJitLinkGetInfoLog")
        logs = (c_calls.fetch_text(self._library, getter, link) for getter in getters)
        return "\n".join(["", *logs]).encode()

    @contextmanager
    def _open_link(self, options: list[str]) -> Iterator[tuple[int, ctypes.c_void_p]]:
        link, strings = ctypes.c_void_p(), c_calls.strings(options)
        status = self._library.nvJitLinkCreate(ctypes.byref(link), len(options), strings)
        try:
            yield status, link
        finally:
            if link:
                self._library.nvJitLinkDestroy(ctypes.byref(link))


def check(text: str) -> list[Diagnostic]:
    """The JIT's errors and warnings, or one note if it is missing or too old for ``text``."""
    return jit.check("nvjitlink", installed(), text)


@cache
def installed() -> jit.Installed[NvJitLink]:
    return jit.newest_first(jit.installed("libnvJitLink", nvidia.libraries("nvJitLink"), NvJitLink))


@contextmanager
def _stderr_caught() -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile(buffering=0) as caught:
        saved = os.dup(2)
        os.dup2(caught.fileno(), 2)
        try:
            yield caught
        finally:
            os.dup2(saved, 2)
            os.close(saved)
