"""Points the system calls of traced threads at the files that their view has."""

import os
import socket
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress

from ptxstress.files import calls
from ptxstress.files.calls import PathArgument
from ptxstress.files.overlay import Found, Overlay
from ptxstress.native.stopped_call import StoppedCall

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_CREAT_FLAGS = os.O_CREAT | os.O_WRONLY | os.O_TRUNC
_UNIX = struct.pack("<H", socket.AF_UNIX)
_LONGEST_ADDRESS = 110

Paths = list[tuple[PathArgument, str, Found]]


def redirect(overlay: Overlay, call: StoppedCall, known: Paths | None = None) -> None:
    """Redirect a call that the filter has stopped, or skip it and supply its result.

    ``known`` is the result of ``paths`` for this call, if the caller has it already.
    """
    try:
        if call.number in (calls.BIND, calls.CONNECT):
            _of_a_socket(overlay, call)
        elif call.number == calls.GETCWD:
            _tell_the_folder(overlay, call)
        elif call.number in calls.CHANGING_A_DESCRIPTOR:
            _spare_a_descriptor(overlay, call)
        elif call.number in calls.WITH_PATHS:
            _of_paths(overlay, call, [*paths(overlay, call)] if known is None else known)
    except OSError as error:
        call.answer(-(error.errno or 1))


def paths(overlay: Overlay, call: StoppedCall) -> Iterator[tuple[PathArgument, str, Found]]:
    """Each path that a call takes: its argument, the text that was passed, and where it leads."""
    for argument in calls.WITH_PATHS.get(call.number, ()):
        if given := call.string(argument.position):
            flags = flags_of(call, argument)
            if argument.use == "opening":
                is_new = flags & os.O_CREAT and flags & os.O_EXCL
                follows = not (flags & os.O_NOFOLLOW or is_new)
            else:
                follows = argument.follows and not flags & _AT_SYMLINK_NOFOLLOW
            yield argument, given, overlay.find(_absolute(call, given, argument.folder), follows)


def flags_of(call: StoppedCall, argument: PathArgument) -> int:
    if call.number == calls.CREAT:
        return _CREAT_FLAGS
    return 0 if argument.flags is None else call.integer(argument.flags)


def _absolute(call: StoppedCall, path: str, folder: int | None = None) -> str:
    if path.startswith("/"):
        return path
    is_here = folder is None or call.integer(folder) == _AT_FDCWD
    return f"{call.folder() if folder is None or is_here else call.file(folder)}/{path}"


def _of_paths(overlay: Overlay, call: StoppedCall, its: Paths) -> None:
    for argument, given, found in its:
        if found.is_real:
            real = found.path
            if _may_write(call, argument):
                overlay.note_real_write(found)
        elif argument.use == "opening":
            real = overlay.opening(found, flags_of(call, argument))
        else:
            real = getattr(overlay, argument.use)(found)
        if real != found.path or not found.is_plain:
            ending = "/" if given.endswith(("/", "/.")) else ""
            call.point(argument.position, os.fsencode(real + ending) + b"\0")
    first = calls.WITH_PATHS[call.number][0]
    if not its and first.use == "changing" and first.folder is not None:
        _spare_a_descriptor(overlay, call)


def _may_write(call: StoppedCall, argument: PathArgument) -> bool:
    if argument.use == "opening":
        return bool(flags_of(call, argument) & (os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC))
    return argument.use not in ("using", "inspecting")


def _spare_a_descriptor(overlay: Overlay, call: StoppedCall) -> None:
    """Fake success for a call that would change the metadata of an open file in the lower tree."""
    path = call.file(0)
    if overlay.as_seen(path) == path and os.path.exists(path) and not overlay.find(path).is_real:
        call.answer(0)


def _tell_the_folder(overlay: Overlay, call: StoppedCall) -> None:
    if (seen := overlay.as_seen(real := call.folder())) != real:
        text = os.fsencode(seen) + b"\0"
        if len(text) <= call.argument(1):
            call.write(call.argument(0), text)
            call.answer(len(text))


def _of_a_socket(overlay: Overlay, call: StoppedCall) -> None:
    address = call.read(call.argument(1), min(call.integer(2), _LONGEST_ADDRESS))
    if address.startswith(_UNIX) and (path := os.fsdecode(address[2:].partition(b"\0")[0])):
        found = overlay.find(_absolute(call, path))
        real = overlay.creating if call.number == calls.BIND else overlay.using
        if not found.is_real and (real(found) != found.path or not found.is_plain):
            call.point(1, address := _UNIX + _short(overlay, real(found)) + b"\0")
            call.set_argument(2, len(address))


def _short(overlay: Overlay, path: str) -> bytes:
    """Shorten a path by a link to its folder, since a socket address holds about 100 bytes."""
    folder, name = os.path.split(path)
    link = f"{overlay.root}/{zlib.crc32(os.fsencode(folder)):x}"
    with suppress(FileExistsError):
        os.symlink(folder, link)
    return os.fsencode(f"{link}/{name}")
