"""Checks whether a fork of this process would behave like a newly started process."""

import os
import re
import signal
import threading
from pathlib import Path

from ptxstress.model.toolchain import Toolchain

_WITHHELD = re.compile(rb"(?m)^VmFlags:.* (?:dc|wf)\b")
"""The kernel's marks for MADV_DONTFORK and MADV_WIPEONFORK."""


def can_fork(toolchain: Toolchain) -> bool:
    """Whether a fork of this process, with the toolchain set up, is as good as a new process.

    A fork would lose any other threads, and share any child, such as a compile server. A changed
    SIGCHLD handler could also take the fork's exit status.
    """
    takes_exits = signal.getsignal(signal.SIGCHLD) != signal.SIG_DFL
    return toolchain.survives_fork and not (takes_exits or has_other_threads() or _has_children())


def withheld_mappings() -> int:
    """How many of this process's mappings a fork would lack, or find emptied.

    The kernel walks every page table to answer, which is too slow to ask before each fork.
    """
    try:
        return len(_WITHHELD.findall(Path("/proc/self/smaps").read_bytes()))
    except OSError:
        return 0


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def has_other_threads() -> bool:
    try:
        return len(list(Path("/proc/self/task").iterdir())) > 1
    except OSError:
        return threading.active_count() > 1
