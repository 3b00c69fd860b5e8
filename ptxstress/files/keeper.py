"""The keeper: a process that traces a worker, and redirects its system calls into its view."""

import ctypes
import os
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from typing import NoReturn

from ptxstress.files import calls, checkpoints
from ptxstress.files.overlay import Overlay
from ptxstress.files.redirect import redirect
from ptxstress.files.view import View
from ptxstress.model.errors import PtxstressError
from ptxstress.native import processes
from ptxstress.native.stopped_call import StoppedCall
from ptxstress.native.tracer import Tracer

_SYS_CLONE, _CLONE_PARENT = 56, 0x8000
_PR_SET_PTRACER = 0x59616D61
_LETTING_GO = signal.SIGUSR1
_PATIENCE, _PAUSE = 3.0, 0.002


class Request(IntEnum):
    SAVE = 1
    RESTORE = 2


def ask(request: Request) -> None:
    """Have the keeper save the view's changes, or restore them. Outside a view, do nothing."""
    if _is_enclosed:
        ctypes.CDLL(None).syscall(calls.REQUEST, int(request))


_is_enclosed = False


class Keeper(Tracer):
    def __init__(self, view: View | None) -> None:
        """``view`` may be None only if no traced process has installed the seccomp filter."""
        super().__init__()
        self._overlay = view and view.overlay()
        self._saved: checkpoints.Checkpoint | None = None

    @property
    def overlay(self) -> Overlay:
        assert self._overlay
        return self._overlay

    def on_call(self, call: StoppedCall) -> None:
        if call.number == calls.REQUEST:
            call.answer(self.on_request(call))
        else:
            redirect(self.overlay, call)
        self.go_ahead(call)

    def on_request(self, call: StoppedCall) -> int:
        if call.argument(0) == Request.SAVE:
            self._saved = checkpoints.save(self.overlay)
        elif self._saved is not None:
            checkpoints.restore(self.overlay, self._saved)
        return 0


def enclose(make_keeper: Callable[[], Keeper]) -> None:
    """Start a keeper, and put this process into its view. The process must have only one thread.

    The keeper is made our sibling, so that the compiler does not find a child that it never
    started.
    """
    global _is_enclosed
    libc, worker = ctypes.PyDLL(None), os.getpid()
    (allowed, allow), (attached, attach) = os.pipe(), os.pipe()
    keeper = libc.syscall(_SYS_CLONE, ctypes.c_long(_CLONE_PARENT | signal.SIGCHLD), *[None] * 4)
    if keeper == 0:
        _keep(make_keeper, worker, allowed, attach)
    libc.prctl(_PR_SET_PTRACER, ctypes.c_long(keeper), None, None, None)
    os.write(allow, b".")
    for descriptor in (allowed, allow, attach):
        os.close(descriptor)
    if not os.read(attached, 1):
        raise PtxstressError("the system refused to let one worker trace another")
    os.close(attached)
    calls.install_filter()
    _is_enclosed = True


def _keep(make_keeper: Callable[[], Keeper], worker: int, allowed: int, attach: int) -> NoReturn:
    try:
        keeper = make_keeper()
        os.read(allowed, 1)
        keeper.seize(worker)
        signal.signal(_LETTING_GO, lambda *_: keeper.let_go())
        os.write(attach, b".")
        with suppress(ChildProcessError):
            while True:
                keeper.serve_one()
    except BaseException:
        traceback.print_exc()
    os._exit(0)


def dismiss(worker: int) -> None:
    """End a worker's keeper, so that we can trace the worker, whose calls on paths then fail."""
    keeper, end = processes.tracer_of(worker), time.monotonic() + _PATIENCE
    with suppress(OSError):
        while keeper and time.monotonic() < end:
            if os.waitid(os.P_PID, keeper, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                return
            os.kill(keeper, _LETTING_GO)
            os.kill(keeper, signal.SIGCONT)  # a crash stops the whole process group
            time.sleep(_PAUSE)
