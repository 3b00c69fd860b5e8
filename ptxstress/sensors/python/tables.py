"""Makes the table that the agent's trace function has for each code object."""

import ctypes
import sysconfig
from pathlib import PurePath
from types import CodeType

from ptxstress.sensors.python import bytecode
from ptxstress.sensors.python.journal import Code, Journal
from ptxstress.sensors.python.wire import ENTRY, HEADER, IN_PYTHON, INDEX_BITS, Role

_OURS = f"{PurePath(__file__).parents[2]}/"
_LIBRARY = (f"{sysconfig.get_path('stdlib')}/", "<frozen ")
_PACKAGES = ("site-packages", "dist-packages")


def role_of(code: CodeType) -> Role:
    """How to trace a code object. Python's own thread and import code is safe, and is skipped."""
    file, function = code.co_filename, code.co_qualname
    if file.startswith(_OURS):
        is_glue = function == "UserFunction._compile" or function.endswith(".compile")
        return Role.UNSEEN if is_glue else Role.SEALED
    if not file.startswith(_LIBRARY) or any(folder in file for folder in _PACKAGES):
        return Role.COMPILER
    if file.endswith("/threading.py") and function.startswith(("Thread.", "current_thread")):
        # A thread's target may be a method of C, such as a lock's release: only its call is seen.
        return Role.COMPILER if function == "Thread.run" else Role.SEALED
    return (
        Role.SEALED
        if file.startswith(("<frozen importlib._", "<frozen zipimport"))
        else Role.LIBRARY
    )


class Tables:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def address_of(self, code: CodeType) -> int:
        """The address of a code object's table. Its key leaves out where the package is installed,
        so that a schedule can be replayed on another machine."""
        folder_and_file = tuple(code.co_filename.split("/")[-2:])
        parts = code.co_qualname, code.co_firstlineno, code.co_code, code.co_names, code.co_nlocals
        key = hash((folder_and_file, *parts)) % (IN_PYTHON >> INDEX_BITS)
        if self._journal.lacks(key, codes := self._journal.known.codes):
            self._journal.add(key, _describe(code, key))
        return ctypes.cast(ctypes.c_char_p(codes[key].table), ctypes.c_void_p).value or 0


def _describe(code: CodeType, key: int) -> Code:
    role = role_of(code)
    table = bytearray(HEADER.size + ENTRY.size * len(code.co_code) // 2)
    HEADER.pack_into(table, 0, IN_PYTHON | key << INDEX_BITS, role, bytecode.is_a_module(code))
    if role in (Role.COMPILER, Role.LIBRARY):
        for offset, entry in bytecode.entries(code).items():
            ENTRY.pack_into(table, HEADER.size + ENTRY.size * offset // 2, *entry)
    lines = list(code.co_lines())
    return Code(code.co_filename, code.co_qualname, role != Role.COMPILER, lines, bytes(table))
