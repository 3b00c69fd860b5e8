"""Names for places and stacks. They label what was found, and decide nothing."""

from collections.abc import Sequence

from ptxstress.model.backtraces import Backtrace, Frame
from ptxstress.model.schedule import Place
from ptxstress.native import stacks
from ptxstress.native.mappings import Mapped
from ptxstress.native.symbols import Library, library
from ptxstress.native.unwinder import Unwinder, window
from ptxstress.sensors.accesses import Site
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.layout import Layout, Libraries, State
from ptxstress.sensors.native.report import Stopped

_GENERATED = Frame("generated code", "")


class Names:
    def __init__(self, libraries: Libraries) -> None:
        self._libraries = libraries
        self._files: dict[str, Library] = {}

    def _file(self, place: Place) -> Library:
        if place.library not in self._files:
            self._files[place.library] = library(self._libraries.paths[place.library])
        return self._files[place.library]

    def has_symbol(self, place: Place) -> bool:
        return self._file(place).symbol(place.offset) is not None

    def variable(self, place: Place) -> str:
        """The demangled symbol, or ``section+0xoffset``."""
        symbol = self._file(place).symbol(place.offset)
        return symbol.name if symbol else self._file(place).place(place.offset)

    def state(self, state: State) -> str:
        if not state.place:
            return "an object on the heap"
        name = self.variable(state.place)
        return f"an object reached from {name}" if state.is_heap else name

    def frame(self, site: Site) -> Frame:
        """The compiler's code that made an access, or had the runtime make it."""
        place = site.caller if site.is_runtime and site.caller else site.instruction
        return self._file(place).blame(place.offset) if place.library else _GENERATED

    def line(self, site: Site) -> str | None:
        """An access in a library with no debug information is placed at the call before it."""
        frames = [self.frame(site), *([self.frame(Site(site.caller, None))] if site.caller else [])]
        lines = (f.location for f in frames if f.location and not f.is_from_a_foreign_header)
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
    return stacks.named(calls, first_crashed=crashed) if calls else ()
