"""The parent's connection to one traced process: its pipes, and the memory in which the agent
leaves its report."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from ptxstress.files.view import View
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.layout import Layout, Libraries
from ptxstress.sensors.native.report import Report
from ptxstress.worker.client import Worker
from ptxstress.worker.protocol import Finished

_TUNABLES = "glibc.cpu.hwcaps=-AVX512VL"
"""Turns off glibc's AVX-512 routines, since the agent cannot tell the width of a masked store."""


class Ring(NamedTuple):
    """A one-byte message that resumes an agent which has paused to wait for the parent."""

    answer: bytes = b"."


class Link:
    """Talks to a traced worker. If its agent pauses, the last answer is a ``wire.Pause``."""

    def __init__(self, libraries: Libraries, view: View | None) -> None:
        self.layout = Layout(libraries)
        self.patience = 0.0
        """The seconds allowed for the latest message, in case the agent's own time limit fails."""
        with ExitStack() as cleanup:
            self.report = Report(libraries.python, has_keeper=bool(view))
            cleanup.callback(self.report.close)
            self.report.head.core = _core_for(view)
            (asked, self._asking), (self._answered, answering) = os.pipe(), os.pipe()
            for descriptor in (asked, self._asking, self._answered, answering):
                cleanup.callback(os.close, descriptor)
            os.set_blocking(self._answered, False)
            self.report.head.bell[:] = self.bell = asked, answering
            inherited = self.report.descriptor, *self.bell
            self.worker = Worker(inherited, environment=_environment(), view=view)
            cleanup.callback(self.worker.close)
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        self._cleanup.close()

    @property
    def descriptors(self) -> list[int]:
        return [*self.worker.descriptors, self._answered]

    def send(self, message: object) -> None:
        self.report.head.ending = self.report.head.stack_count = 0
        self.report.journal.pass_on()
        if isinstance(message, Ring):
            os.write(self._asking, message.answer)
            self.worker.note_a_sign_of_life()
        else:
            self.worker.send(message)

    def receive(self) -> list[Any]:
        """Like ``Worker.receive``, but also reports a pause, after reading what came before it."""
        paused = []
        with suppress(BlockingIOError):
            os.read(self._answered, 1)
            paused = [wire.Pause(self.report.head.pause), Finished()]
        return [*self.worker.receive(), *paused]

    def learn(self, answers: list[Any]) -> None:
        """Take note of the names and libraries that have come with some answers."""
        self.report.catch_up()
        for images in (answer for answer in answers if isinstance(answer, list)):
            self.layout.add(images)
        self.layout.add(self.report.libraries())


def _core_for(view: View | None) -> int:
    """The core for a view's processes. They never run at once, so they share one."""
    cores = sorted(os.sched_getaffinity(0))
    return cores[(os.getpid() + (view.number if view else 0)) % len(cores)]


def _environment() -> Mapping[str, str]:
    seed = os.environ.get("PYTHONHASHSEED", "")  # the names of Python's state are hashes
    return {"GLIBC_TUNABLES": _TUNABLES, "PYTHONHASHSEED": seed if seed.isdigit() else "0"}
