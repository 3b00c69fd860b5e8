"""Sets the agent's trace function up, and answers its questions."""

import builtins
import ctypes
import gc
import sys
import threading
import types
from ctypes import c_size_t, c_void_p, py_object
from functools import partial
from pathlib import Path
from typing import Any

from ptxstress.sensors.errors import Untraceable
from ptxstress.sensors.python import bytecode, kinds, naming, values, wire
from ptxstress.sensors.python.calls import Calls
from ptxstress.sensors.python.journal import Journal
from ptxstress.sensors.python.locks import Imports
from ptxstress.sensors.python.log import Log
from ptxstress.sensors.python.tables import Tables
from ptxstress.sensors.python.watches import OfSlot, Watch
from ptxstress.sensors.python.wire import Action, Category

_WORD = 8
_FRAME_AT = object.__basicsize__ + _WORD
"""The offset, in a frame object, of the pointer to the interpreter's own record of the frame."""
_SPARE_DEPTH = 50
"""Added to the recursion limit, to leave room for the sensor's own calls."""
_NEVER_SECONDS = 1000.0


class Sensor:
    """Traces every thread that is started from now on."""

    category, effect = staticmethod(kinds.category), staticmethod(kinds.effect)
    reach = staticmethod(kinds.reach)

    def __init__(self, agent: Path, journal: Journal) -> None:
        self.journal, self._log = journal, Log(agent, journal)
        self._naming = naming.Naming(self._log)
        self._calls, self._imports = Calls(self._log, self._naming), Imports(self._log)
        self.number_at = self._log.numbers.at
        self.table = Tables(journal).address_of
        self._log.library.ptxstress_python.restype = c_void_p
        self._interpreter = found = wire.Interpreter.from_address(
            self._log.library.ptxstress_python()
        )
        for number, name in enumerate(wire.FUNCTIONS):
            found.functions[number] = ctypes.cast(getattr(ctypes.pythonapi, name), c_void_p)
        attach = self._attach
        found.objects[:] = [self, attach, vars(builtins), None, True, "f_trace", "f_trace_opcodes"]
        found.type_at, found.frame_at = object.__basicsize__ - _WORD, _FRAME_AT
        found.slots_at, found.has_gil = _slots_at(object(), object()), True
        sys._getframe().f_trace_opcodes = True  # Python 3.12 must have seen one such frame
        threading.settrace(attach)

    def _attach(self, frame: types.FrameType, event: str, argument: object) -> None:
        if event == "call":
            self._log.library.ptxstress_python_attach(py_object(frame))

    def share_everything(self, compiler: object) -> None:
        """Mark every existing object as shared. Call this once the compiler has loaded."""
        sys.setswitchinterval(_NEVER_SECONDS)  # only a schedule switches threads
        sys.setrecursionlimit(sys.getrecursionlimit() + _SPARE_DEPTH)
        self._interpreter.has_gil = getattr(sys, "_is_gil_enabled", lambda: True)()
        self._log.read(self._log.of_the_process("=unseen"), naming.UNSEEN)  # which names it
        gc.collect()
        self._log.share([sys.modules, compiler], sys.modules, is_loading=True)
        self._log.share(gc.get_objects(), is_loading=True)
        gc.freeze()

    def share_survivors(self) -> None:
        """Between compiles, share all live objects, since native code may keep some unseen."""
        gc.collect()
        self._log.share(gc.get_objects())
        gc.freeze()

    def stop(self) -> None:
        """Stop tracing Python's code in this process, for good."""
        self._interpreter.is_over = True

    def names(self, frame: types.FrameType) -> int:
        """The address of a module frame's locals, or 0 if they are no dict."""
        return id(frame.f_locals) if isinstance(frame.f_locals, dict) else 0

    def importing(self, frame: types.FrameType) -> Watch:
        return self._imports.begin(frame.f_globals)

    def begin(
        self, action: int, frame: types.FrameType, key: int, address: int, count: int
    ) -> Watch | None:
        """The watch for an instruction that is about to run, and that may write."""
        operands: list[Any] = (py_object * count).from_address(address)[:]
        calls = self._calls
        match action:
            case Action.SET_GLOBAL:
                return calls.of_global(frame.f_globals, frame.f_code.co_names[key])
            case Action.SET_NAME:
                return calls.of_global(frame.f_locals, frame.f_code.co_names[key])
            case Action.SET_ATTRIBUTE:
                return calls.of_attribute(operands[0], frame.f_code.co_names[key])
            case Action.GET_NAMESPACE:
                return calls.of_namespace(operands[0])
            case Action.SET_NAMESPACE:
                return calls.of_new_namespace(operands[1], operands[0])
            case Action.SET_CELL:
                return self._of_cell(frame, operands[0], key)
            case Action.GET_ITEM | Action.SET_ITEM:
                return calls.of_item(operands[0], operands[1], action == Action.SET_ITEM)
            case Action.USE | Action.INSPECT:
                return calls.of_contents(operands, Category.ITERATOR)
            case Action.CHANGE:
                return calls.of_contents(operands)
            case Action.ENTER:
                return calls.locks.operate(frame, operands[0], "__enter__", ())
            case Action.IMPORT:
                return self._imports.statement(frame, frame.f_code.co_names[key], *operands)
            case Action.INVOKE_SPREAD:
                spread: Any = operands[1] if type(operands[1]) in (tuple, list) else ()
                keywords = (value for each in operands[2:] for value in dict.values(each))
                return calls.of_call(frame, operands[0], [*spread, *keywords])
        return calls.of_call(frame, operands[0], operands[1:])

    def _of_cell(self, frame: types.FrameType, cell: types.CellType, slot: int) -> Watch:
        code, look = frame.f_code, partial(values.attribute_of, cell, "cell_contents")
        name = partial(
            naming.of_cell, frame.f_globals, code.co_qualname, bytecode.variables(code)[slot]
        )
        return OfSlot(self._log, self._naming, cell, None, look, name)


def _slots_at(first: object, second: object) -> int:
    """The offset of the variables in a frame's record, found by looking for these two arguments."""
    record = c_size_t.from_address(id(sys._getframe()) + _FRAME_AT).value
    words = [word & -4 for word in (c_size_t * 16).from_address(record)]
    for number in range(len(words) - 1):
        if words[number : number + 2] == [id(first), id(second)]:
            return _WORD * number
    raise Untraceable("this Python lays out its frames in a way that ptxstress does not know")
