"""Lets the captured program get each signal exactly once, as if it ran alone."""

import signal
import subprocess
import threading
from collections import deque
from types import FrameType
from typing import Any, Self

_RELAYED = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2")


class SignalRelay:
    """While entered, holds back the signals that would end this process, for `forward`.

    The program shares our process group, so it gets a signal sent to the group, such as Ctrl-C, by
    itself. Only a signal sent to us alone must be forwarded, but a handler cannot tell the two
    apart. So an idle bystander process runs in the group: if it died of the signal, the whole group
    got it.
    """

    def __enter__(self) -> Self:
        self._received: deque[int] = deque()
        self._handlers: dict[int, Any] = {}
        self._bystander = _start_bystander()
        if threading.current_thread() is threading.main_thread():
            for number in (signal.Signals[name] for name in _RELAYED):
                # An ignored signal stays ignored, for the program to inherit: nohup relies on it.
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._hold)
        return self

    def __exit__(self, *exception: object) -> None:
        self._bystander.communicate()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def forward(self, program: subprocess.Popen[bytes]) -> None:
        """Send the program the held signals that it has not had."""
        if not self._received:
            return
        numbers = [self._received.popleft() for _ in range(len(self._received))]
        witness, self._bystander = self._bystander, _start_bystander()
        witness.communicate()
        for number in numbers:
            if witness.returncode != -number:
                program.send_signal(number)

    def _hold(self, number: int, frame: FrameType | None) -> None:
        self._received.append(number)


def _start_bystander() -> subprocess.Popen[bytes]:
    """Start a process that ends when its input closes, and so never outlives this one."""
    return subprocess.Popen(
        ["/bin/sh", "-c", "ulimit -c 0; PATH=$PATH:/usr/bin:/bin; exec cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
