"""The system calls of Linux on x86-64 that take a path, and the filter that stops them."""

import ctypes
import errno
import os
import struct
import subprocess
import sys
from functools import cache
from typing import Literal, NamedTuple

from ptxstress.native import ptrace

Use = Literal[
    "using", "inspecting", "opening", "creating", "replacing", "removing", "moving", "changing"
]
"""How a call uses a path. Each is the name of the ``Overlay`` method that gives the real path."""


class PathArgument(NamedTuple):
    """A path that a system call takes. Each number is the position of one of the arguments."""

    use: Use
    position: int = 0
    folder: int | None = None
    """The descriptor of the folder from which a relative path starts, as in ``openat``."""
    follows: bool = True
    flags: int | None = None
    """The flags of ``open``, or else those that may hold AT_SYMLINK_NOFOLLOW."""


def _at(use: Use, follows: bool = True, flags: int | None = None) -> PathArgument:
    return PathArgument(use, 1, 0, follows, flags)


def _name(use: Use, position: int = 0, folder: int | None = None) -> PathArgument:
    return PathArgument(use, position, folder, follows=False)


CREAT, GETCWD, CONNECT, BIND = 85, 79, 42, 49
WITH_PATHS: dict[int, tuple[PathArgument, ...]] = {
    2: (PathArgument("opening", flags=1),),  # open
    257: (_at("opening", flags=2),),  # openat
    CREAT: (PathArgument("opening"),),
    4: (PathArgument("inspecting"),),  # stat
    6: (_name("inspecting"),),  # lstat
    262: (_at("inspecting", flags=3),),  # newfstatat
    332: (_at("inspecting", flags=2),),  # statx
    # access, execve, chdir, statfs, getxattr and listxattr
    **dict.fromkeys((21, 59, 80, 137, 191, 194), (PathArgument("using"),)),
    **dict.fromkeys((89, 192, 195), (_name("using"),)),  # readlink, lgetxattr and llistxattr
    269: (_at("using"),),  # faccessat
    439: (_at("using", flags=3),),  # faccessat2
    322: (_at("using", flags=4),),  # execveat
    267: (_name("using", 1, 0),),  # readlinkat
    254: (PathArgument("inspecting", 1),),  # inotify_add_watch
    **dict.fromkeys((83, 133), (_name("creating"),)),  # mkdir and mknod
    **dict.fromkeys((258, 259), (_name("creating", 1, 0),)),  # mkdirat and mknodat
    88: (_name("creating", 1),),  # symlink
    266: (_name("creating", 2, 1),),  # symlinkat
    86: (_name("changing"), _name("creating", 1)),  # link
    265: (_name("changing", 1, 0), _name("creating", 3, 2)),  # linkat
    **dict.fromkeys((84, 87), (_name("removing"),)),  # rmdir and unlink
    263: (_name("removing", 1, 0),),  # unlinkat
    82: (_name("moving"), _name("replacing", 1)),  # rename
    **dict.fromkeys((264, 316), (_name("moving", 1, 0), _name("replacing", 3, 2))),  # renameat
    # truncate, chmod, chown, utime, utimes, setxattr and removexattr
    **dict.fromkeys((76, 90, 92, 132, 235, 188, 197), (PathArgument("changing"),)),
    **dict.fromkeys((94, 189, 198), (_name("changing"),)),  # lchown, lsetxattr and lremovexattr
    **dict.fromkeys((261, 268), (_at("changing"),)),  # futimesat and fchmodat
    **dict.fromkeys((280, 452), (_at("changing", flags=3),)),  # utimensat and fchmodat2
    260: (_at("changing", flags=4),),  # fchownat
}
CHANGING_A_DESCRIPTOR = (91, 93, 190, 199)
"""fchmod, fchown, fsetxattr and fremovexattr, which also work on a file that is open to read."""
_REFUSED = (425, 437, 463, 466)
"""io_uring_setup, openat2, setxattrat and removexattrat. Their callers can do without them."""

REQUEST = 0x50545846
"""A made-up system call number, by which a traced process sends a request to the keeper."""
MARK = 0x46494C45
"""The agent passes this as the sixth argument of a call, to have the filter stop it."""
MARKS = (MARK, MARK + 1)
"""With either as its sixth argument, a call does not need its argument registers restored."""

_ARCHITECTURE = 0xC000003E
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _TRACE, _ERROR = 0x7FFF0000, 0x7FF00000, 0x50000
_NUMBER_AT, _ARCHITECTURE_AT, _SIXTH_AT = 0, 4, 56
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _MODE_FILTER = 22, 38, 2
_TRY = "from ptxstress.files import calls; calls.ptrace.request(0, 0); calls.install_filter()"


def install_filter() -> None:
    """Install the filter for good in this thread and all that it starts. They must stay traced."""
    stopped = (*WITH_PATHS, *CHANGING_A_DESCRIPTOR, GETCWD, CONNECT, BIND, REQUEST)
    answers = dict.fromkeys(stopped, _TRACE) | dict.fromkeys(_REFUSED, _ERROR | errno.ENOSYS)
    code = [(_LOAD, 0, 0, _ARCHITECTURE_AT), (_JUMP_IF_EQUAL, 1, 0, _ARCHITECTURE)]
    code += [(_RETURN, 0, 0, _ALLOW), (_LOAD, 0, 0, _NUMBER_AT)]
    for number, answer in answers.items():
        code += [(_JUMP_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, answer)]
    code += [(_LOAD, 0, 0, _SIXTH_AT), (_JUMP_IF_EQUAL, 0, 1, MARK)]
    code += [(_RETURN, 0, 0, _TRACE), (_RETURN, 0, 0, _ALLOW)]
    table = ctypes.create_string_buffer(b"".join(struct.pack("<HBBI", *row) for row in code))
    program = struct.pack("<QQ", len(code), ctypes.addressof(table))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    if prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) or prctl(_PR_SET_SECCOMP, _MODE_FILTER, program):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@cache
def obstacle() -> str | None:
    """Why this machine does not allow a view, or None if it does."""
    if not ptrace.IS_SUPPORTED:
        return "that takes Linux on x86-64"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    command = [sys.executable, "-S", "-c", f"import os; {_TRY}; os._exit(0)"]
    is_denied = subprocess.run(command, env=environment, capture_output=True).returncode
    return "the system denies ptrace or seccomp" if is_denied else None
