"""The ``symbols`` validator: every name resolves in its scope, and none is defined twice."""

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.ptx.scopes import resolve


def check(text: str) -> list[Diagnostic]:
    """The unknown and duplicate names in ``text``, or the one reason why it cannot be read."""
    bindings = resolve(text)
    listing = bindings.listing
    return [
        Diagnostic("symbols", "error", listing.line(defect.offset), defect.message, defect.kind)
        for defect in ([listing.defect] if listing.defect else bindings.defects)
    ]
