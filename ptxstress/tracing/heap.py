"""Finds the global from which pointers lead to a place on this process's heap.

The search is conservative, as a collector's for C: any word that points at a block may be a
pointer. What it finds names a finding, and decides nothing.
"""

import ctypes
from collections import deque
from collections.abc import Collection

from ptxstress.tracing import memory
from ptxstress.tracing.records import Layout, Owner
from ptxstress.tracing.spans import Spans, union

_IN_USE, _MAPPED, _FLAGS = 1, 2, 7  # bits of the size that precedes a block
_HEADER = 16
_METACLASSES = 3
_MOST_BLOCKS, _MOST_BYTES = 20_000, 16 << 20
"""Where a name is no longer worth the search: LLVM's globals lead to a few thousand blocks."""


def owners(layout: Layout, addresses: Collection[int]) -> dict[int, Owner]:
    mapped = Spans(union(span for span, _ in memory.writable()))
    data = Spans(span for image in layout.images for span in image.data)
    heap = Spans(part for span in mapped for part in data.cut_from(span))
    found = {address: Owner(None, _is_python_object(address, mapped)) for address in addresses}
    sought = Spans(range(at, at + 1) for at, owner in found.items() if not owner.is_pythons)
    left = {span.start for span in sought}
    # The C library's own pointers also lead into Python's objects, so they are followed one step.
    queue = deque(
        (root, target, image in layout.toolchain)
        for image in (*layout.toolchain, *layout.runtime)
        for span in image.data
        for root, target in _pointers(span, heap)
    )
    seen: set[int] = set()
    while queue and left and len(seen) < _MOST_BLOCKS:
        root, target, goes_on = queue.popleft()
        if target not in seen and (block := _block(target, heap)):
            seen.add(target)
            for address in left.intersection(span.start for span in sought.meeting(block)):
                found[address] = Owner(root)
                left.remove(address)
            if goes_on and not _is_python_object(target, mapped):
                queue.extend((root, further, True) for _, further in _pointers(block, heap))
    return found


def _pointers(span: range, heap: Spans) -> list[tuple[int, int]]:
    """The address and value of each word that may point at the start of a block."""
    size, hull = min(len(span), _MOST_BYTES) // 8 * 8, heap.hull
    words = enumerate(memoryview(ctypes.string_at(span.start, size)).cast("Q"))
    return [(span.start + 8 * n, word) for n, word in words if word in hull and not word % _HEADER]


def _block(start: int, heap: Spans) -> range | None:
    """The live block of malloc's that begins there, if the words around it look like one."""
    mapping = heap.holding(start - _HEADER)
    if mapping is None or start not in mapping:
        return None
    header = memory.word_at(start - 8)
    size = header & ~_FLAGS
    if size < 2 * _HEADER or size % _HEADER or start + size - _HEADER > mapping.stop:
        return None
    if header & _MAPPED:
        return range(start, start + size - _HEADER)
    is_live = start + size - 8 in mapping and memory.word_at(start + size - 8) & _IN_USE
    return range(start, start + size - 8) if is_live else None


def _is_python_object(address: int, mapped: Spans) -> bool:
    """Whether it is a reference count: the next word leads to ``type``, through a few types."""
    for _ in range(_METACLASSES):
        if address % 8 or address + 8 not in mapped:
            return False
        if (address := memory.word_at(address + 8)) == id(type):
            return True
    return False
