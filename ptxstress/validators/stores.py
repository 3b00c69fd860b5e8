"""The ``stores`` validator: threads of a kernel that write different values to one address.

It only warns, and only when it is sure, so silence does not show that a kernel is free of races.
"""

import re
from collections.abc import Iterator

from ptxstress.model.diagnostics import Diagnostic, not_checked
from ptxstress.ptx import syntax
from ptxstress.ptx.instructions import Body, PtxInstruction, body_of, referents
from ptxstress.ptx.scopes import resolve

MAX_BRANCHES = 2000
"""Kernels with more branches are skipped, as control dependence can grow quadratically."""

_ONE_THREAD = re.compile(r"\.(?:max|req)ntid\s++1\b(?:\s*+,\s*+1\b){0,2}(?!\s*+,)")


def check(text: str) -> list[Diagnostic]:
    """A warning for each store like ``out[0] = threadIdx.x`` in a kernel of ``text``.

    Device functions are not judged, since their callers may guard them.
    """
    bindings = resolve(text)
    listing = bindings.listing
    if listing.defect:
        return [not_checked("stores", listing.defect.message)]
    labels = referents(bindings)
    diagnostics = []
    for item in listing.items:
        header = syntax.header(listing.head(item)) if item.has_body else None
        if header is None or not header.is_kernel or _ONE_THREAD.search(header.directives):
            continue
        body = body_of(listing, item, labels)
        if body and len(body.jumps) > MAX_BRANCHES:
            reason = f"kernel '{header.name}' has more than {MAX_BRANCHES:,} branches"
            diagnostics.append(not_checked("stores", reason))
            continue
        for store in _racing_stores(body) if body else ():
            address, value = (" ".join(operand.text.split()) for operand in store.operands[:2])
            message = (
                f"In kernel '{header.name}', every thread stores its own {value} to the one "
                f"address {address}, with no guard and no atomic"
            )
            line = listing.line(store.offset)
            diagnostics.append(Diagnostic("stores", "warning", line, message, "unguarded-store"))
    return diagnostics


def _racing_stores(body: Body) -> Iterator[PtxInstruction]:
    from ptxstress.ptx.divergence import SYNCHRONISING, Divergence  # networkx is slow to import

    harmless = SYNCHRONISING | {"local", "param", "bulk"}
    stores = [
        (index, each)
        for index, each in enumerate(body.instructions)
        if each.opcode == "st" and len(each.operands) > 1 and harmless.isdisjoint(each.modifiers)
    ]
    if not stores:
        return
    divergence = Divergence(body)
    for index, store in stores:
        if (
            divergence.runs_in_every_thread(store, index)
            and divergence.is_uniform(store.operands[0], index)
            and divergence.follows_thread_index(store.operands[1], index)
        ):
            yield store
