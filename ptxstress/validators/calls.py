"""The ``calls`` validator: arguments and return values match the prototype or the callee."""

from collections.abc import Iterator
from typing import NamedTuple

from ptxstress.model.diagnostics import Diagnostic
from ptxstress.model.words import count
from ptxstress.ptx.scopes import BoundCall, resolve
from ptxstress.ptx.sequences import CallSequence
from ptxstress.ptx.syntax import PtxVariable, Signature

_Fitting = set[tuple[CallSequence | None, int]]
"""A cache of matches: pairs of a call's shape and the ``id`` of a signature that it fits."""


class _Misfit(NamedTuple):
    """How an actual and a formal parameter differ, in type unless ``is_alignment``."""

    actual: str
    formal: str
    is_alignment: bool = False


def check(text: str) -> list[Diagnostic]:
    """The calls in ``text`` that do not fit, or the one reason why it cannot be read.

    A call whose callee or prototype is unknown is left to the ``symbols`` validator.
    """
    bindings = resolve(text)
    listing = bindings.listing
    if defect := listing.defect:
        return [
            Diagnostic("calls", "error", listing.line(defect.offset), defect.message, defect.kind)
        ]
    fitting: _Fitting = set()
    found = [(b.offset, message) for b in bindings.calls for message in _mismatches(b, fitting)]
    for first, later in bindings.redeclarations:
        if difference := _inconsistency(first.signature, later.signature):
            message = f"Inconsistent prototypes of '{first.name}', {difference} differ"
            found.append((later.offset, message))
    found.sort(key=lambda each: each[0])
    return [
        Diagnostic("calls", "error", listing.line(offset), message, "call-mismatch")
        for offset, message in found
    ]


def _inconsistency(first: Signature | None, later: Signature | None) -> str | None:
    """What differs between two declarations of one function, in words; None if they agree."""
    if first is None or later is None:
        return None
    if (len(first.returns), len(first.parameters)) != (len(later.returns), len(later.parameters)):
        return "number of parameters"
    pairs = zip(first.returns + first.parameters, later.returns + later.parameters, strict=True)
    for one, other in pairs:
        if misfit := _misfit(one, other):
            return "parameter alignment" if misfit.is_alignment else "parameter types"
    return None


def _mismatches(bound: BoundCall, fitting: _Fitting) -> Iterator[str]:
    call = bound.call
    callee = bound.symbols.get(call.callee)
    name = call.prototype or call.callee
    source = bound.symbols.get(name)
    if callee is None or source is None:
        return
    if call.prototype is None and callee.kind == "variable":
        yield f"Call to '{call.callee}' requires call prototype"
    elif call.prototype is None and callee.kind != "function":
        yield f"Illegal call target, device function expected: '{name}' is a {callee.kind}"
    elif call.prototype and not (callee.variable and callee.variable.space == "reg"):
        yield f"Argument 0 of instruction 'call': must be register, not '{call.callee}'"
    elif call.prototype and source.kind not in ("callprototype", "calltargets", "variable"):
        yield f"Call target not recognized: '{name}' is not a prototype or a list of functions"
    elif source.signature and (pair := (bound.sequence, id(source.signature))) not in fitting:
        messages = list(_signature_mismatches(bound, name, source.signature))
        if bound.sequence and not messages:
            fitting.add(pair)
        yield from messages


def _signature_mismatches(bound: BoundCall, name: str, signature: Signature) -> Iterator[str]:
    call = bound.call
    parameters = signature.parameters
    if len(call.arguments) == len(parameters) - 1 and _is_unsized(parameters[-1]):
        parameters = parameters[:-1]
    for noun, actuals, formals in (
        ("return value", call.returns, signature.returns),
        ("argument", call.arguments, parameters),
    ):
        if len(actuals) != len(formals):
            given, wanted = count(len(actuals), noun), len(formals)
            yield f"Call has wrong number of parameters: {given}, where '{name}' has {wanted}"
            continue
        for position, (operand, formal) in enumerate(zip(actuals, formals, strict=True), 1):
            symbol = bound.symbols.get(operand)
            if symbol and symbol.variable and (misfit := _misfit(symbol.variable, formal)):
                aspect = "Alignment" if misfit.is_alignment else "Type"
                yield (
                    f"{aspect} of argument does not match formal parameter '{formal.name}': "
                    f"{noun} {position}, '{operand}', is {misfit.actual}, "
                    f"where '{name}' has {misfit.formal}"
                )


def _misfit(actual: PtxVariable, formal: PtxVariable) -> _Misfit | None:
    if actual.is_array != formal.is_array:
        return _Misfit(_shape(actual), _shape(formal))
    if actual.size and formal.size and actual.size != formal.size:
        return _Misfit(count(actual.size, "byte"), count(formal.size, "byte"))
    in_memory = actual.space == formal.space == "param"
    if in_memory and actual.alignment and formal.alignment not in (None, actual.alignment):
        return _Misfit(f"aligned to {actual.alignment}", str(formal.alignment), is_alignment=True)
    return None


def _is_unsized(variable: PtxVariable) -> bool:
    return variable.is_array and variable.size is None


def _shape(variable: PtxVariable) -> str:
    return "an array" if variable.is_array else "a scalar"
