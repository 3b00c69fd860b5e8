"""The ways that do work, for the messages that refuse a ``--llvm``."""

from pathlib import Path

INCLUDE = Path(__file__).absolute().parents[1] / "include"


def function_source(name: str) -> str:
    """The lines that make a library offer the native function ``name``."""
    return f"""\
    #include <ptxstress.h>  /* in {INCLUDE} */

    PTXSTRESS_EXPORT int {name}(const char *input, size_t size, char **output) {{
        return ptxstress_ptx(output, my_compile(input, size).c_str());
    }}"""
