"""A function in the user's shared library, as ``include/ptxstress.h`` declares it."""

import ctypes
import mmap
import re
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import replace
from pathlib import Path
from typing import Any

from ptxstress.compilers.base import Compiler, Conditions, Rejected, refuse_all_options
from ptxstress.compilers.llvm import first_line
from ptxstress.compilers.loader import home
from ptxstress.compilers.one_call.script import INT, LIBC, POINTER, Script, free
from ptxstress.model.errors import ToolchainError
from ptxstress.model.settings import CompileOptions
from ptxstress.model.toolchain import Abilities, Toolchain
from ptxstress.toolchains import advice, specs

_FUNCTION = ctypes.CFUNCTYPE(c_int, c_char_p, c_size_t, c_void_p)


class NativeFunction(Compiler):
    """The whole call counts as emitting, both for holding the lock and for measuring overlap."""

    abilities = Abilities(is_users_code=True)
    reproducer = "native.c"

    def __init__(self, toolchain: Toolchain, options: CompileOptions) -> None:
        super().__init__(toolchain, options)
        refuse_all_options(options)
        path, name = Path(str(toolchain.library)), specs.function_name(toolchain.spec)
        library = ctypes.CDLL(str(path))
        if not hasattr(library, name):
            raise ToolchainError(_why_missing(path, name))
        self._function = _FUNCTION((name, library))
        # Called here and not in ``initialise``, since even a cold trial must make this call first.
        self._has_init = hasattr(library, f"{name}_init")
        if self._has_init:
            ctypes.CFUNCTYPE(None)((f"{name}_init", library))()

    def identify(self) -> Toolchain:
        path, name = Path(str(self.toolchain.library)), specs.function_name(self.toolchain.spec)
        if not self._has_init and _is_mangled(path, f"{name}_init", parameters=b"v\0"):
            raise ToolchainError(_why_missing(path, name, f"{name}_init"))
        found = home(self._function)
        return replace(super().identify(), ran=None if found.samefile(path) else str(found))

    @classmethod
    def reproducer_values(cls, toolchain: Toolchain, options: CompileOptions) -> dict[str, object]:
        return {"symbol": specs.function_name(toolchain.spec)}

    def _compile(self, ir: bytes, conditions: Conditions) -> bytes:
        output = c_void_p()
        with self.holding(bool(conditions.lock)), self.clock:
            status = self._function(ir, len(ir), byref(output))
        try:
            if status or not output:
                raise _refusal(status, output.value)
            return ctypes.string_at(output)
        finally:
            free(output)

    def _write_script(self, script: Script, conditions: Conditions, is_bitcode: bool) -> None:
        def failure(slots: Any) -> Rejected:
            return _refusal(c_int(slots[status.number]).value, slots[script.output.number])

        if conditions.lock:
            script.hold_lock()
        script.start_clock()
        status = script.call(self._function, script.input, script.size, script.output.address)
        script.fail_if(status, INT, failure)
        script.fail_if(script.output, POINTER, failure, is_set=False)
        script.call(LIBC.strlen, script.output, into=script.output_size)


def _refusal(status: int, message: int | None) -> Rejected:
    if not status:
        return Rejected("the function returned 0, but left *output null")
    reason = first_line(ctypes.string_at(message).decode(errors="replace")) if message else ""
    return Rejected(f"the function returned {status}: {reason or 'no reason given'}")


def _why_missing(library: Path, name: str, missing: str | None = None) -> str:
    missing = missing or name
    plain = name.rpartition("::")[2]
    if _is_mangled(library, missing.rpartition("::")[2]):
        problem = (
            f"has {missing} only under a C++ name. Give it C linkage, as PTXSTRESS_EXPORT does"
        )
    else:
        problem = f"exports no function {missing}. Add these lines, and rebuild"
    return f"{library.name} {problem}:\n\n{advice.function_source(plain)}"


def _is_mangled(library: Path, name: str, parameters: bytes = b"") -> bool:
    """Whether one of the library's strings is an Itanium C++ name for a function ``name``."""
    word = re.escape(b"%d%s" % (len(name), name.encode()))
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        # The search for the rare word comes first, since a library may hold all of LLVM.
        for found in re.finditer(word + b"E?" + parameters, data):
            start = data.rfind(b"\0", 0, found.start()) + 1
            if data[start : start + 2] == b"_Z":
                return True
    return False
