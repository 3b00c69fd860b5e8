"""From a linker's symbol to the name that a programmer wrote."""

import re
from functools import cache

_OPERATOR = re.compile(r"\boperator\b(?:\(\)|[^(]*)")

_ENCLOSING_PARAMETERS = re.compile(r"(?<=[\w>])\((?:[^()]|\([^()]*\))*\)(?: const)?(?=::\w+$)")


@cache
def demangle(symbol: str) -> str:
    """The source name, without a clone's suffix. A local static reads ``function()::name``."""
    import cxxfilt

    symbol = re.split(r"(?<=.)[.@]", symbol, maxsplit=1)[0]
    try:
        name = re.sub(r"\[abi:\w+\]", "", cxxfilt.demangle(symbol))
    except cxxfilt.Error:
        return symbol
    if symbol.startswith(("_ZZ", "_ZGVZ")):  # local to a function, or the guard of such a static
        return _ENCLOSING_PARAMETERS.sub("()", name)
    return name


def without_signature(function: str) -> str:
    """A demangled function without its return type, template arguments and parameter lists."""
    function = function.replace("(anonymous namespace)::", "")
    operators = iter(_OPERATOR.findall(function))
    function = _OPERATOR.sub("\0", function)
    changed = 1
    while changed:
        function, changed = re.subn(
            r"<[^<>()]*>|\([^()]*\)(?: const| volatile| &&?)*", "", function
        )
    return re.sub("\0", lambda _: next(operators), function.rpartition(" ")[2])
