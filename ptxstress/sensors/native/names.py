"""Names for places and stacks. They label what was found, and decide nothing."""

import math
import time
from collections.abc import Sequence
from pathlib import PurePath

from ptxstress.model.backtraces import Backtrace, Frame, is_users_line
from ptxstress.model.schedule import PYTHON, Place
from ptxstress.native import stacks
from ptxstress.native.mappings import Mapped
from ptxstress.native.symbols import Library, library
from ptxstress.native.unwinder import Unwinder, window
from ptxstress.sensors.accesses import SMALLEST_ADDRESS, Access, Site
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.layout import Layout, Libraries, State
from ptxstress.sensors.native.report import Stopped
from ptxstress.sensors.python.journal import Name
from ptxstress.sensors.python.values import as_number
from ptxstress.sensors.python.wire import INDEX_BITS

_GENERATED = Frame("generated code", "")


class Names:
    def __init__(self, libraries: Libraries, deadline: float = math.inf) -> None:
        """After the ``deadline``, on the monotonic clock, native source lines are not looked up."""
        self._libraries, self._deadline = libraries, deadline
        self._files: dict[str, Library] = {}

    def until(self, deadline: float) -> "Names":
        return Names(self._libraries, deadline)

    def _file(self, place: Place) -> Library:
        if place.library not in self._files:
            self._files[place.library] = library(self._libraries.paths[place.library])
        return self._files[place.library]

    def in_python(self, place: Place | None) -> Name | None:
        is_pythons = place and place.library == PYTHON
        return self._libraries.python.names[place.offset] if place and is_pythons else None

    def path(self, location: int) -> str | None:
        name = self._libraries.python.names.get(location)
        return name.symbol if name else None

    def has_symbol(self, place: Place) -> bool:
        return place.library == PYTHON or self._file(place).symbol(place.offset) is not None

    def variable(self, place: Place) -> str:
        """The demangled symbol, or ``section+0xoffset``."""
        if name := self.in_python(place):
            return name.symbol
        symbol = self._file(place).symbol(place.offset)
        return symbol.name if symbol else self._file(place).place(place.offset)

    def state(self, state: State) -> str:
        if state.stands_for:
            return state.stands_for
        if not state.place:
            return "an object on the heap" if state.is_heap else "the first thread's stack"
        name = self.variable(state.place)
        return f"an object reached from {name}" if state.is_heap else name

    def frame(self, site: Site) -> Frame:
        """The compiler's code that made an access, or had the runtime make it."""
        place = site.in_the_compiler
        if place.library == PYTHON:
            code, offset = self._libraries.code(place), 2 * (place.offset % (1 << INDEX_BITS))
            line = next((line for _, end, line in code.lines if offset < end and line), 0)
            return Frame(code.function, PurePath(code.file).name, f"{code.file}:{line}")
        if not place.library:
            return _GENERATED
        file, is_late = self._file(place), time.monotonic() > self._deadline
        return file.plain_frame(place.offset) if is_late else file.blame(place.offset)

    def value(self, access: Access) -> int | None:
        """The value read or written, or None if that is a pointer, a hash or a fingerprint."""
        if access.site.operation:
            return None
        if access.point:
            return as_number(access.after)
        return access.after if access.after < SMALLEST_ADDRESS else None

    def line(self, site: Site) -> str | None:
        """The source line of an access, or of its caller if only that is in the user's code."""
        frames = [self.frame(site), *([self.frame(Site(site.caller, None))] if site.caller else [])]
        lines = (f.location for f in frames if is_users_line(f.location))
        return next(lines, frames[0].location)


def backtraces(layout: Layout, threads: Sequence[Stopped], crashed: bool) -> tuple[Backtrace, ...]:
    unwinder = Unwinder(Mapped(image.path, image.span) for image in layout.images.values())
    calls = [
        [
            call
            for call in unwinder.calls(each.registers, window(each.stack_pointer, each.stack))
            if call.path != str(wire.LIBRARY.resolve())
        ]
        for each in threads
    ]
    frame = Names(layout.libraries).frame
    pythons = [
        tuple(frame(Site(Place(PYTHON, pc), None)) for pc in each.python_frames) for each in threads
    ]
    return stacks.named(calls, pythons, first_crashed=crashed) if calls else ()
