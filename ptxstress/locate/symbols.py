"""Names for the addresses of one worker."""

from collections.abc import Sequence
from pathlib import Path

from ptxstress.locate.records import Image, Site
from ptxstress.native.symbols import library


class Names:
    def __init__(self, images: Sequence[Image]) -> None:
        self._images = images

    def variable(self, address: int) -> tuple[str, bool]:
        """The demangled symbol, or ``section+0xoffset``; and whether it is a symbol."""
        image = next(image for image in self._images if image.holds(address))
        file, offset = library(image.path), address - image.base
        symbol = file.symbol(offset)
        return (symbol.name, True) if symbol else (file.place(offset), False)

    def function(self, site: Site) -> str:
        """The function of the toolchain that made an access, or had the C runtime make it."""
        address = (site.caller or site.after) - 1
        image = next((image for image in self._images if image.runs(address)), None)
        if image is None:
            return "generated code"
        return library(image.path).blame(address - image.base).function


def preload(path: str | None) -> None:
    """Do the slow part of naming addresses in a library ahead of time."""
    if path:
        library(str(Path(path).resolve()))
