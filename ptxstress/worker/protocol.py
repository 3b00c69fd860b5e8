"""The messages between a parent and its worker: pickled objects, each preceded by its length."""

import os
import pickle
import struct
import threading
from dataclasses import dataclass
from typing import Any, Protocol

from ptxstress.files.view import View
from ptxstress.model.errors import PtxstressError

_LENGTH = struct.Struct("<Q")


class Channel:
    """The worker's end of the pipes. Any thread may send, and so may a fork if its parent waits."""

    def __init__(self, requests: int, replies: int) -> None:
        self._requests = open(requests, "rb")  # noqa: SIM115 - open for the process's life
        self._replies = replies
        self._sending = threading.Lock()

    def receive(self) -> Any:
        """The parent's next message, or None if the parent has closed the pipe."""
        header = self._requests.read(_LENGTH.size)
        if len(header) < _LENGTH.size:
            return None
        return pickle.loads(self._requests.read(_LENGTH.unpack(header)[0]))

    def send(self, message: object) -> None:
        data = frame(message)
        with self._sending:
            write_all(self._replies, data)


class Task(Protocol):
    """A picklable request. The worker calls ``perform``, which sends its own replies."""

    def perform(self, channel: Channel) -> None: ...


@dataclass(frozen=True)
class Enclosed:
    """Wraps a worker's first task, to enter a private view of the files before the task runs.

    If the task has a ``keeper`` attribute, that makes the view's keeper in place of ``Keeper``.
    """

    view: View
    task: Any

    def perform(self, channel: Channel) -> None:
        from ptxstress.files import keeper  # imported late, since most workers have no view

        make_keeper = getattr(self.task, "keeper", keeper.Keeper)
        keeper.enclose(lambda: make_keeper(self.view))
        self.task.perform(channel)


@dataclass(frozen=True)
class Finished:
    """The task returned, or raised ``error``."""

    error: PtxstressError | None = None


def frame(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def take_messages(buffer: bytearray) -> tuple[list[Any], Exception | None]:
    """Remove each whole message from the front of ``buffer``, and return them.

    A compiler that corrupts its process's memory may garble a message. Nothing after that one can
    be trusted, so the buffer is then emptied, and the error from reading it is returned too.
    """
    messages: list[Any] = []
    start = 0
    while len(buffer) - start >= _LENGTH.size:
        end = start + _LENGTH.size + _LENGTH.unpack_from(buffer, start)[0]
        if end > len(buffer):
            break
        try:
            messages.append(pickle.loads(buffer[start + _LENGTH.size : end]))
        except Exception as error:  # damaged data can make pickle raise almost anything
            buffer.clear()
            return messages, error
        start = end
    del buffer[:start]
    return messages, None
