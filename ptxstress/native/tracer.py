"""Follows a process and all that it starts with ptrace. Subclasses say what to do at a stop."""

import os
import signal
from contextlib import suppress

from ptxstress.native import ptrace
from ptxstress.native.stopped_call import StoppedCall

_STOPS = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
_OPTIONS = (
    ptrace.O_TRACECLONE
    | ptrace.O_TRACEFORK
    | ptrace.O_TRACEVFORK
    | ptrace.O_TRACEEXEC
    | ptrace.O_TRACESECCOMP
    | ptrace.O_TRACESYSGOOD
    | ptrace.O_EXITKILL
)
BIRTHS = (ptrace.EVENT_FORK, ptrace.EVENT_VFORK, ptrace.EVENT_CLONE)


class Tracer:
    """The process that runs a tracer must have no other children, since it waits for any."""

    def __init__(self) -> None:
        self._running: dict[int, StoppedCall] = {}
        """By thread, the calls under way that must be stopped again when they return."""
        self._threads: set[int] = set()
        self._is_letting_go = False

    def seize(self, process: int, options: int = 0) -> None:
        ptrace.request(ptrace.SEIZE, process, 0, _OPTIONS | options)
        self._threads.add(process)

    def serve_one(self) -> None:
        """Wait for one event. Raises ChildProcessError when no thread is left."""
        thread, status = os.waitpid(-1, ptrace.WALL)
        if not os.WIFSTOPPED(status):
            self._threads.discard(thread)
            self._running.pop(thread, None)
            self.on_end(thread, status)
            return
        self._threads.add(thread)
        with suppress(ProcessLookupError):  # the thread was killed while it was stopped
            self._on_stop(thread, status >> 16, os.WSTOPSIG(status))

    def _on_stop(self, thread: int, event: int, number: int) -> None:
        if event == ptrace.EVENT_SECCOMP:
            self.on_call(StoppedCall(thread))
        elif number == ptrace.SYSTEM_CALL_STOP and (call := self._running.pop(thread, None)):
            self.on_return(call, call.finish())
            self.resume(thread)
        elif number == ptrace.SYSTEM_CALL_STOP:
            self.on_step(StoppedCall(thread))
        elif event == ptrace.EVENT_STOP and number in _STOPS and not self._is_letting_go:
            ptrace.request(ptrace.LISTEN, thread)
        else:
            if event == ptrace.EVENT_EXEC:  # the saved registers belong to the old program
                self._running.pop(thread, None)
                self._running.pop(ptrace.event_message(thread), None)
            self.on_event(thread, event, number)
            self.resume(thread, 0 if event else number)

    def on_call(self, call: StoppedCall) -> None:
        """A seccomp filter has stopped this call. The thread waits until ``go_ahead``."""
        self.go_ahead(call)

    def on_step(self, call: StoppedCall) -> None:
        """A thread that ``is_stepped`` has stopped on entering or leaving a system call."""
        self.resume(call.thread)

    def on_return(self, call: StoppedCall, result: int) -> None:
        """A call has returned that was followed, or whose arguments had to be restored."""

    def on_event(self, thread: int, event: int, number: int) -> None:
        """A thread has stopped at a ptrace ``event``. If that is 0, signal ``number`` is due."""

    def on_end(self, thread: int, status: int) -> None:
        """A thread has ended. ``status`` is as ``os.wait`` gives it."""

    def is_stepped(self, thread: int) -> bool:
        return False

    def go_ahead(self, call: StoppedCall, is_followed: bool = False) -> None:
        if (call.apply() and call.needs_its_arguments) or is_followed:
            self._running[call.thread] = call
        self.resume(call.thread)

    def resume(self, thread: int, passed_on: int = 0) -> None:
        stops = thread in self._running or self.is_stepped(thread)
        how = ptrace.DETACH if self._is_letting_go else ptrace.SYSCALL if stops else ptrace.CONT
        ptrace.request(how, thread, 0, passed_on)

    def let_go(self) -> None:
        """Interrupt every thread, so that ``resume`` detaches from it."""
        self._is_letting_go = True
        for thread in list(self._threads):
            with suppress(OSError):
                ptrace.request(ptrace.INTERRUPT, thread)
