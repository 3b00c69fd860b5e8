"""Under `exec --lift`: lifts Python's locks just before the program starts a thread."""

from __future__ import annotations

import os
import threading

from . import python_locks


def start(names: str) -> None:
    """Lift the locks in `names`, one per line. A missing one may be another process's: no error."""
    pending, start_thread = set(names.splitlines()), threading.Thread.start

    def lift_and_start(self: threading.Thread) -> None:
        for name in sorted(pending):
            try:
                python_locks.lift(name)
            except python_locks.CannotLift:
                continue
            pending.discard(name)  # another thread may have lifted it too
            if proof := os.environ.get("PTXSTRESS_LIFT_PROOF"):
                with open(proof, "a", encoding="utf-8") as file:
                    print(name, file=file)
        if not pending:
            threading.Thread.start = start_thread  # type: ignore[method-assign]
        start_thread(self)

    threading.Thread.start = lift_and_start  # type: ignore[method-assign]
