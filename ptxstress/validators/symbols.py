"""The ``symbols`` validator: every name resolves in its scope, and none is defined twice."""

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.ptx.scopes import resolve


def check(text: str) -> list[Diagnostic]:
    """The unknown and duplicate names in ``text``, or the one reason why it cannot be read."""
    bindings = resolve(text)
    listing = bindings.listing
    return [
        Diagnostic("symbols", "error", listing.line(fault.offset), fault.message, fault.kind)
        for fault in ([listing.fault] if listing.fault else bindings.faults)
    ]
