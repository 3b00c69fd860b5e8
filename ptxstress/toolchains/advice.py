"""Advice on what to do instead, for the error messages that refuse a ``--llvm`` value."""

from pathlib import Path

INCLUDE = Path(__file__).absolute().parents[1] / "include"
FUNCTION = (
    "export a function that compiles, as ptxstress.h declares it, and pass --llvm LIBRARY:FUNCTION"
)
PROGRAM = "stress it as it is with `ptxstress exec -- PROGRAM -j {threads} -o {out}`"
STATIC = (
    "link it into a shared library with a function that compiles, as ptxstress.h declares it, and"
    " pass --llvm LIBRARY:FUNCTION; or see the recipe for static builds in the manual"
)
FORMS = (
    "llvmlite, llvmlite==VERSION, an LLVM version such as 14, nvvm, nvrtc, triton,"
    " LIBRARY:FUNCTION or package.module:function"
)
_KNOWN_LIBRARIES = {
    "libtriton.": "install ptxstress beside this Triton, and pass --llvm triton",
    "libHalide.": "call Halide from a short function, as the manual shows, and pass"
    " --llvm LIBRARY:FUNCTION --raw --ignore-names '__[0-9]+'",
}


def for_library(library: Path) -> str:
    """How to test a library that hides its LLVM. Its name affects only this advice, no verdict."""
    ways = (way for stem, way in _KNOWN_LIBRARIES.items() if library.name.startswith(stem))
    return next(ways, FUNCTION)


def function_source(name: str) -> str:
    """The lines that make a library offer the native function ``name``."""
    return f"""\
    #include <ptxstress.h>  /* in {INCLUDE} */

    PTXSTRESS_EXPORT int {name}(const char *input, size_t size, char **output) {{
        return ptxstress_ptx(output, my_compile(input, size).c_str());
    }}"""
