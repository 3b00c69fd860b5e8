"""The numbers and structures of ``agent/agent.h``, as Python sees them."""

import struct
from ctypes import Structure, c_char, c_uint8, c_uint64
from enum import IntEnum, IntFlag
from pathlib import Path

from ptxstress.model.schedule import MOST_UNDER_WAY

LIBRARY = Path(__file__).with_name("agent") / "agent.so"

SLOTS_AT, SLOT_BYTES = 0x1000_0000_0000, 16 << 30
STAND_FOR = {
    SLOTS_AT + 8: "the process's state in the kernel",
    SLOTS_AT + 16: "the loader's list of libraries",
}
"""The words that stand for state which has no address; see ``kernel_state.c``."""
LIBRARIES_AT = 0x2000_0000_0000
IS_THE_COPY = 1 << 20
MOST_PRIVATE = 8
MOST_BUFFERED = 56
JOBS = MOST_UNDER_WAY + 1
MOMENTS = ("before", "within", "after", "buffered")


class PageFlag(IntFlag):
    CONSTANT = 1
    UNSEEN = 2
    PYTHON = 4
    RUNTIME = 8
    LOADER = 32


class Request(IntEnum):
    FORGET = 0
    SNAPSHOT = 1
    AWAIT_JOB = 2
    RUN_PHASE = 3
    END_JOB = 4
    SERVE = 5


class Ending(IntEnum):
    RUNNING = 0
    DEADLOCK = 1
    CRASH = 2
    HANG = 3
    HALTED = 4
    STALL = 5
    TOO_BUSY = 6
    UNKNOWN_INSTRUCTION = 7
    NO_RESOURCES = 8
    SENSOR_FAILED = 9
    UNFIT_PYTHON = 10


class Pause(IntEnum):
    AT_A_STEP = 1
    STUCK = 2
    LOCKED_OUT = 3
    FOR_ORDERS = 4
    COPY_ENDED = 5
    TIRED = 6


class Command(IntEnum):
    COPY = 1
    LEAVE = 2
    PROBE = 3
    SETTLE = 4
    """Let the threads that are named take a job each, and all others come to their gates."""
    WORK = 5
    FINISH = 6


class Duty(IntEnum):
    WANTS_A_JOB = 1
    HOLDS_A_JOB = 5


IS_OWN, ONLY_COUNTS, IS_TRY, IS_FREE, IS_AFTER_WAIT, IS_GUARD, IS_FILE = (1 << n for n in range(7))
FOLLOWS_UNSEEN = 1 << 7
TAKES_A_PATH, TAKES_A_DESCRIPTOR = 1, 2
EVENT = struct.Struct("<7Q2I2H6B2xI")
"""The agent's ``struct Event``: pc, caller, address, before, after, root, point, hit, repeats,
thread, team, job, fences, kind, flags, size, boundaries and offset. ``locks`` is skipped."""


def _words(names: str) -> list[tuple[str, type[c_uint64]]]:
    return [(name, c_uint64) for name in names.split()]


class Plan(Structure):
    _fields_ = _words(
        "steps step_count is_repeating published published_count private private_count "
        "written written_count is_recorded is_alone milliseconds halts is_paired "
        "lists_points omits_accesses seed"
    )


class FileCall(Structure):
    _fields_ = (
        *_words("spawning_job sixth_argument operation lock lock_state count"),
        ("accesses", c_uint64 * 6 * 64),
    )


class Queue(Structure):
    _fields_ = (*_words("entry exit child_count"), ("has_a_job", c_uint8 * 512))


class Orders(Structure):
    _fields_ = (
        ("program", c_char * 4096),
        ("bell_paths", c_char * 64 * 2),
        ("unwatched", c_char * 256 * 4),
        ("python_source", c_char * 8192),
        *_words("to_pass_over command thread_count"),
        ("threads", c_uint64 * JOBS),
        *_words("rounds times"),
        ("queue", Queue),
        ("plan", Plan),
        ("words", c_uint64 * (1 << 18)),
        *_words("report_file status child_count first_threads_work"),
        ("work", c_uint64 * 512),
        *_words("tally_count first_thread_races"),
        ("duties", c_uint8 * 512),
        ("tallies", c_uint64 * 4 * 32768),
    )


class Library(Structure):
    _fields_ = (*_words("base start size flags"), ("path", c_char * 1008))


class Stack(Structure):
    _fields_ = (
        ("registers", c_uint64 * 20),
        *_words("job awaited held_count"),
        ("held", c_uint64 * 32),
        *_words("size python_frame_count"),
        ("python_frames", c_uint64 * 128),
        ("contents", c_char * (256 << 10)),
    )


class Report(Structure):
    """The head of the memory that is shared with the agent. The events come directly after it."""

    _fields_ = (
        *_words("ending signal waited_for_python steps_taken outside outcome busiest work length"),
        *_words("clock_readers event_count reached_count library_count stack_count pause"),
        ("bell", c_uint64 * 2),
        *_words("has_keeper core"),
        ("file_calls", c_uint8 * 512),
        ("file_call", FileCall),
        ("orders", Orders),
        ("libraries", Library * 1024),
        ("reached", c_uint64 * 3 * 16384),
        ("stacks", Stack * 16),
    )


JOURNAL_AT = 64 << 20
"""Where the Python sensor's journal starts in the report's file, past the last event."""
JOURNAL_BYTES = 256 << 20
FILE_NAMES_AT = JOURNAL_AT + JOURNAL_BYTES
"""Where the keeper's own journal starts, which holds the paths of files."""
