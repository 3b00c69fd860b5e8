"""Sets the Python sensor up inside a program's own interpreter, which need not have ptxstress.

So this module, and all that it imports, may use only the standard library.
"""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path

from ptxstress.sensors.native import images, wire
from ptxstress.sensors.native.agent import Adopter
from ptxstress.sensors.python.journal import Journal, Known
from ptxstress.sensors.python.sensor import Sensor

_sensors: list[Sensor] = []


def before_a_thread(unwatched: Sequence[str]) -> None:
    """Start or update the sensor. The agent calls this when an untraced thread starts another."""
    if _sensors:
        _sensors[0].share_survivors()
        return
    if sys.flags.ignore_environment:
        raise RuntimeError("its Python runs with -E or -I, so its hashes differ in each run")
    gc.disable()  # garbage collection would come at a different moment in each run
    adopter = Adopter(unwatched)
    journal = Journal(adopter.report().orders.report_file, wire.JOURNAL_AT, Known())
    _sensors.append(Sensor(wire.LIBRARY, journal))
    _sensors[0].share_everything(None)
    if Path(images.loaded()[0].path).name.startswith("python"):
        adopter.adopt_libraries(())
    else:  # an application that embeds Python may itself be the compiler
        adopter.translate_anew()
