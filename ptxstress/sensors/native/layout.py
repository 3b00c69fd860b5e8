"""Converts between the addresses of one worker, and places that are the same in all workers."""

import re
from bisect import bisect_right
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ptxstress.model.schedule import PYTHON, Place
from ptxstress.sensors.accesses import ADDRESSES, Access, FileOperation, Site
from ptxstress.sensors.errors import Untraceable
from ptxstress.sensors.native import wire
from ptxstress.sensors.native.images import Image, Role
from ptxstress.sensors.python.journal import Code, Known
from ptxstress.sensors.python.wire import IN_PYTHON, INDEX_BITS

_GLOBALS_AT, _LIBRARY_BITS = 1 << 48, 32
"""Numbers past ``ADDRESSES`` are not addresses. They stand for Python's locations and files,
and from ``_GLOBALS_AT`` for globals, each as a library's number and an offset."""
_STACKS_AT = 0x7FFF_0000_0000
"""The main thread's stack lies above this. For a program, it has the same address in every lane."""
_SUFFIX = re.compile(r"\.[A-Za-z]{1,6}$")


class State(NamedTuple):
    """A piece of state: a global, the heap objects reached through one, or a name in Python."""

    place: Place | None
    """None for heap objects that no global leads to, the main thread's stack and the kernel."""
    is_heap: bool = False
    is_runtimes: bool = False
    """The state belongs to the standard library of C, C++ or Python."""
    is_kept_safe: bool = False
    """Only that library's own code can touch the state."""
    stands_for: str = ""
    """The name of state that the kernel or the loader keeps for the process."""


class Libraries:
    """What all workers of a session have in common."""

    def __init__(self, python: Known) -> None:
        self.paths: dict[str, str] = {}
        self.roles: dict[str, Role] = {}
        self.placed: dict[str, Image] = {}
        """The libraries that the agent has loaded at the same address in every worker."""
        self.guards: set[int] = set()
        """The locations of the guards of C++ statics."""
        self.sizes: dict[Place, int] = {}
        """The size in bytes of the widest access to each global."""
        self.python = python
        self.python_states: dict[int, State] = {}
        """For each of Python's locations that a run has written, the state that it belongs to."""
        self._names: dict[str, str] = {}
        self._numbers: dict[str, int] = {}
        self._sites: dict[tuple[Place, Place | None], Site] = {}
        self._file_sites: dict[Hashable, Site] = {}

    def name_of(self, image: Image) -> str:
        """An image's file name. A second file with the same name becomes ``name#2``."""
        if image.path not in self._names:
            name = Path(image.path).name
            twins = sum(known.partition("#")[0] == name for known in self.paths)
            name = self._names[image.path] = f"{name}#{twins + 1}" if twins else name
            self.paths[name], self._numbers[name] = image.path, len(self._numbers)
            self.roles[name] = image.role
        return self._names[image.path]

    def location(self, place: Place) -> int:
        if not place.library:
            return place.offset
        return _GLOBALS_AT + (self._numbers[place.library] << _LIBRARY_BITS) + place.offset

    def place(self, location: int) -> Place:
        if location < _GLOBALS_AT or location >= IN_PYTHON:
            return Place("", location)
        number, offset = divmod(location - _GLOBALS_AT, 1 << _LIBRARY_BITS)
        return Place(list(self._numbers)[number], offset)

    def site(self, instruction: Place, caller: Place | None) -> Site:
        if (key := (instruction, caller)) not in self._sites:
            is_runtime = self.roles.get(instruction.library) == "runtime"
            if instruction.library == PYTHON:
                is_runtime = self.code(instruction).is_library
            self._sites[key] = Site(*key, is_runtime)
        return self._sites[key]

    def file_site(self, site: Site, point: int, operation: FileOperation, location: int) -> Site:
        """The site of a file access. One helper may serve ``.ptx`` and ``.json`` files, say, so
        each suffix gets its own site."""
        name = self.python.names.get(location)
        suffix = name and _SUFFIX.search(name.symbol)
        if (key := (site, point, operation, suffix and suffix[0])) not in self._file_sites:
            self._file_sites[key] = replace(site, operation=operation)
        return self._file_sites[key]

    def code(self, instruction: Place) -> Code:
        """The record of the code object that contains a Python instruction."""
        return self.python.codes[instruction.offset % IN_PYTHON >> INDEX_BITS]


def is_lasting(location: int) -> bool:
    """Whether a location is the same in every process, like a global or memory from start-up."""
    return location >= _STACKS_AT or location - wire.SLOTS_AT in range(wire.SLOT_BYTES)


def is_placed(address: int) -> bool:
    """Whether an address lies where the agent places libraries, which is the same in every lane."""
    return address - wire.LIBRARIES_AT in range(1 << 45)


class Layout:
    """Where the images of one worker lie."""

    def __init__(self, libraries: Libraries) -> None:
        self.libraries = libraries
        self.images: dict[str, Image] = {}
        self._sorted: list[tuple[int, str]] = []
        self._forget()

    def _forget(self) -> None:
        self.site, self.cell = cache(self._site), cache(self._cell)
        self.events: dict[bytes, list[Access]] = {}
        """A cache of the accesses that each of the agent's raw events decodes to."""

    def add(self, images: Iterable[Image]) -> None:
        for image in images:
            name = self.libraries.name_of(image)
            if is_placed(image.base):
                self.libraries.placed[name] = image
            if name not in self.images or self.images[name].base != image.base:
                self.images[name] = image
                self._sorted = sorted((each.span.start, n) for n, each in self.images.items())
                self._forget()

    def place(self, address: int) -> Place:
        if address >= IN_PYTHON:
            return Place(PYTHON, address)
        if index := bisect_right(self._sorted, address, key=lambda entry: entry[0]):
            name = self._sorted[index - 1][1]
            if address in self.images[name].span:
                return Place(name, address - self.images[name].base)
        return Place("", address)

    def address(self, place: Place | None) -> int:
        if place is None or place.library in ("", PYTHON):
            return place.offset if place else 0
        image = self.images.get(place.library) or self.libraries.placed.get(place.library)
        if image is None or image.base + place.offset not in image.span:
            raise Untraceable(
                "the schedule is for another build: this toolchain has nothing at "
                f"{place.offset:#x} in {place.library}"
            )
        return image.base + place.offset

    def words(self, locations: Iterable[int]) -> list[int]:
        """The addresses of the locations that this worker has, rounded down to whole words."""
        places, here = map(self.libraries.place, locations), self.images | self.libraries.placed
        return sorted({self.address(p) & -8 for p in places if not p.library or p.library in here})

    def _site(self, pc: int, caller: int) -> Site:
        return self.libraries.site(self.place(pc), self.place(caller) if caller else None)

    def _cell(self, address: int, root: int = 0, size: int = 0) -> tuple[int, State]:
        """The location at an address, and the state that it belongs to."""
        if address >= ADDRESSES.stop:
            states = self.libraries.python_states
            if root:
                name = self.libraries.python.names[root]
                states[address] = State(
                    Place(PYTHON, root), False, name.is_librarys, name.is_kept_safe
                )
            return address, states.get(address, State(None, True))
        if (place := self.place(address)).library:
            self.libraries.sizes[place] = max(size, self.libraries.sizes.get(place, 1))
            return self.libraries.location(place), State(place, False, self._is_runtimes(place))
        if address >= _STACKS_AT or address in wire.STAND_FOR:
            return address, State(None, stands_for=wire.STAND_FOR.get(address, ""))
        holder = self.place(root)
        return address, State(holder if holder.library else None, True, self._is_runtimes(holder))

    def _is_runtimes(self, place: Place) -> bool:
        return self.libraries.roles.get(place.library) == "runtime"
