import json
import platform
import subprocess
import sys

import pytest

from ptxstress.model.errors import ToolchainError
from ptxstress.worker.starting_gun import StartingGun
from tests.support.native import build

LIBRARY = """
#include <pthread.h>
static volatile int done;
volatile int runs;
static pthread_once_t once = PTHREAD_ONCE_INIT;
void careless(void) { if (!done) { done = 1; __sync_fetch_and_add(&runs, 1); } }
static void count(void) { __sync_fetch_and_add(&runs, 1); }
void careful(void) { pthread_once(&once, count); }
"""
# Prints, for each stall, how often two threads ran the body in a fresh fork.
PROGRAM = """
import ctypes, os, sys, threading
from ptxstress.worker import starting_gun
library, name, hold, stalls = ctypes.CDLL(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:])
starting_gun._HOLD_MILLISECONDS = hold
runs = []
for stall in range(stalls):
    if not (child := os.fork()):
        gun = starting_gun.StartingGun([library.getpid, library[name]], stall)
        threads = [threading.Thread(target=gun.wait_and_call, args=(n,)) for n in range(2)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        os._exit(ctypes.c_int.in_dll(library, "runs").value)
    runs.append(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
print(runs)
"""


def sweep(folder, function, hold, stalls):
    library = build(folder / "libstart.so", LIBRARY)
    command = [sys.executable, "-c", PROGRAM, library, function, str(hold), str(stalls)]
    return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=600).stdout)


def test_a_window_of_a_few_instructions_is_hit_at_the_same_stalls_every_time(tmp_path):
    runs = sweep(tmp_path, "careless", hold=60_000, stalls=50)
    assert set(runs) == {1, 2}
    assert runs.count(2) < 6
    assert runs[0] == runs[-1] == 1  # no stall, and one past the end
    assert sweep(tmp_path, "careless", hold=60_000, stalls=50) == runs


def test_a_thread_held_inside_a_lock_goes_on(tmp_path):
    assert set(sweep(tmp_path, "careful", hold=5, stalls=120)) == {1}


def test_another_processor_is_refused(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    with pytest.raises(ToolchainError, match="only on x86-64 Linux"):
        StartingGun([], 1)
