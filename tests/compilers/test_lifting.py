"""A lock is lifted for all of its uses, or not at all."""

import subprocess
import sys
import threading
from types import ModuleType

import pytest

from ptxstress.compilers import lifting
from ptxstress.injected import python_locks

TIMED = """
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <time.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
extern char __executable_start;

int main(int count, char **words) {
    int (*lift)(const char *, uint64_t, uint64_t) =
        dlsym(dlopen(words[1], RTLD_NOW), "ptxstress_lift");
    if (count > 2 && !lift(words[0], (char *)&lock - &__executable_start, sizeof lock)) return 2;
    struct timespec past = {1, 0};
    return pthread_rwlock_timedwrlock(&lock, &past) || pthread_rwlock_timedwrlock(&lock, &past) ||
           pthread_rwlock_timedrdlock(&lock, &past);
}
"""


def test_a_lifted_read_write_lock_never_makes_a_timed_call_wait(tmp_path):
    (source := tmp_path / "timed.c").write_text(TIMED)
    program = tmp_path.resolve() / "timed"
    subprocess.run(["cc", "-fPIE", "-pie", "-pthread", source, "-o", program, "-ldl"], check=True)
    assert subprocess.call([program, lifting.library()]) == 1
    assert subprocess.call([program, lifting.library(), "lifted"]) == 0


def test_a_python_lock_that_a_tuple_holds_too_is_left_whole(monkeypatch):
    monkeypatch.setitem(sys.modules, "jit", jit := ModuleType("jit"))
    jit.free, jit.held = threading.Lock(), threading.Lock()
    jit.every_lock = (jit.held,)
    with pytest.raises(python_locks.CannotLift, match="a tuple holds"):
        python_locks.lift("jit.held")
    python_locks.lift("jit.free")
    assert jit.held is jit.every_lock[0]
    assert isinstance(jit.free, python_locks.NoLock)
