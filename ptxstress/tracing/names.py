"""Names for the addresses of one worker. They label what was found, and decide nothing."""

from functools import cached_property

from ptxstress.model.backtraces import Backtrace, Frame
from ptxstress.native import stacks
from ptxstress.native.symbols import library
from ptxstress.native.unwinder import Call, Unwinder, window
from ptxstress.tracing.records import Ending, Event, Image, Layout, Site, Stack

_GENERATED = Frame("generated code", "")


class Names:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._images = layout, layout.images

    def holder(self, address: int) -> Image | None:
        """The library of which it is a global; None for the heap."""
        return next((image for image in self._images if image.holds(address)), None)

    def runner(self, address: int) -> Image | None:
        return next((image for image in self._images if image.runs(address)), None)

    def has_symbol(self, address: int) -> bool:
        image = self.holder(address)
        return bool(image and library(image.path).symbol(address - image.base))

    def variable(self, image: Image, address: int) -> str:
        """The demangled symbol, or ``section+0xoffset``."""
        file, offset = library(image.path), address - image.base
        symbol = file.symbol(offset)
        return symbol.name if symbol else file.place(offset)

    def frame(self, site: Site) -> Frame:
        """The code of the toolchain that made an access, or had the C library make it."""
        address = (site.caller or site.after) - 1
        image = self.runner(address)
        return library(image.path).blame(address - image.base) if image else _GENERATED

    def site(self, event: Event) -> Site:
        callers = (call.address for call in self._calls(event.stack)[1:]) if event.stack else ()
        runtime = self._layout.runtime
        return Site(event.after, next((at for at in callers if self.runner(at) not in runtime), 0))

    def nearest_line(self, stack: Stack) -> str | None:
        """The innermost ``file:line`` on the stack that is the toolchain's own source."""
        for call in self._calls(stack):
            if call.path and self.runner(call.address) in self._layout.toolchain:
                frame = library(call.path).blame(call.offset)
                if frame.location and not frame.is_from_a_foreign_header:
                    return frame.location
        return None

    def backtraces(self, ending: Ending) -> tuple[Backtrace, ...]:
        calls = [self._calls(stack) for stack in ending.stacks]
        return stacks.named(calls, first_crashed=ending.status is not None) if calls else ()

    def _calls(self, stack: Stack) -> list[Call]:
        return self._unwinder.calls(stack.registers, window(stack.start, stack.contents))

    @cached_property
    def _unwinder(self) -> Unwinder:
        return Unwinder(self._layout.files)
