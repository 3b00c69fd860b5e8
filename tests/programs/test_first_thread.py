"""A first thread that takes no job may race with those that do."""

import pytest

import ptxstress
from ptxstress.explore.blame import Blame
from ptxstress.sensors.errors import OutOfTime
from tests.support import native
from tests.support.marks import slow_but
from tests.support.searches import assert_cleared, racy

SOURCE = r"""
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t mutex;
static pthread_cond_t all_done;
static _Atomic int next_job, pending = 4;
static sem_t go;
static int values[4], records[12], option;
static volatile long progress;
static __attribute__((noipa)) int step(int value) { return value * 31 %% 1009; }
static void *work(void *unused) {
    for (int job; (job = next_job++) < 4;) {
        int value = job + 1;
        for (int n = 0; n < 200000; n++) value = step(value);
        values[job] = value;
        %(after_a_job)s
    }
    return NULL;
}
int main(int count, char **arguments) {
    pthread_t threads[16];
    int size = atoi(arguments[1]);
    for (int n = 0; n < size; n++) pthread_create(threads + n, NULL, work, NULL);
    %(meanwhile)s
    for (int n = 0; n < size; n++) pthread_join(threads[n], NULL);
    for (int job = 0; job < 4; job++) {
        char path[4096];
        sprintf(path, "%%s/k%%d.ptx", arguments[2], job);
        FILE *file = fopen(path, "w");
        fprintf(file, ".version 6.0\n.target sm_70\n.address_size 64\n.visible .entry k()\n{\n"
                      ".reg .b32 r;\nmov.u32 r, %%ld;\nret;\n}\n",
                values[job] + progress + records[6]);
        fclose(file);
    }
}
"""
LOCK, UNLOCK = "pthread_mutex_lock(&mutex);", "pthread_mutex_unlock(&mutex);"
SIGNAL = "if (!--pending) pthread_cond_signal(&all_done);"
WAIT = f"{LOCK} while (pending) pthread_cond_wait(&all_done, &mutex); {UNLOCK}"
COUNT, ADD_NOTHING = f"{LOCK} progress++; {UNLOCK}", "progress = progress + 0;"
SET_FLAGS = f"{LOCK} for (int n = 0; n < 12; n++) records[n] |= 1; {UNLOCK}"
COPY = (
    f"for (int n = 0; n < 12; n++) {{ {LOCK} int old = records[n]; %s records[n] = old; {UNLOCK} }}"
)
USE_OPTION = f"sem_wait(&go), sem_post(&go); {LOCK} values[job] += option; {UNLOCK}"
GO, SET_OPTION = "sem_post(&go);", f"{LOCK} option = 7; {UNLOCK}"
FAULTS = {
    "one pass of a loop": ((SET_FLAGS, COPY % (UNLOCK + LOCK)), (SET_FLAGS, COPY % ""), "records"),
    "a signal before the data": (
        (USE_OPTION, GO + SET_OPTION),
        (USE_OPTION, SET_OPTION + GO),
        "option",
    ),
    "a lost wake-up": ((SIGNAL, WAIT), (LOCK + SIGNAL + UNLOCK, WAIT), "pending"),
    "a lost update": ((COUNT, ADD_NOTHING), (COUNT, LOCK + ADD_NOTHING + UNLOCK), "progress"),
}


@pytest.fixture
def run(tmp_path, no_cross_check):
    def run(after_a_job, meanwhile):
        source = SOURCE % {"after_a_job": after_a_job, "meanwhile": meanwhile}
        program = native.build(tmp_path / "program", source, ["-pthread"])
        settings = ptxstress.Settings(threads=3, validators=("symbols",), out=tmp_path / "out")
        return ptxstress.run_program([program, "{threads}", "{out}"], runs=3, settings=settings)

    return run


@pytest.mark.parametrize("name", slow_but(["a lost wake-up"], FAULTS))
def test_the_race_is_named_and_no_lock_around_the_jobs_is_advised(run, name):
    faulty, _, symbol = FAULTS[name]
    result = run(*faulty)
    assert (result.verdict, result.lock_scope, result.lock_helps) == ("lock-needed", None, False)
    assert symbol in racy(result)
    assert result.advice[0].startswith("A mutex around each job does not cure it")
    [finding] = (each for each in result.findings if each.interleaving)
    assert "the program's first thread" in finding.cause
    replayed = ptxstress.replay(finding.bundle, times=3)
    assert (replayed.reproduced, [each.method for each in replayed.attempts]) == (3, ["schedule"])


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_the_mended_twin_is_cleared(run, name):
    assert_cleared(run(*FAULTS[name][1]))


SHARED_BY_JOBS = "progress = job, values[job] += progress, progress = 0;"


@pytest.mark.slow
@pytest.mark.parametrize(("wait", "scope"), [(SIGNAL, None), (LOCK + SIGNAL + UNLOCK, "compile")])
def test_a_race_between_jobs_neither_hides_nor_feigns_one_with_the_first_thread(run, wait, scope):
    result = run(SHARED_BY_JOBS + wait, WAIT)
    assert ("progress" in racy(result), result.lock_scope) == (True, scope)


@pytest.mark.slow
def test_a_lock_that_there_was_no_time_to_try_is_not_said_to_fail(run, monkeypatch):
    def run_out(self, broken):
        raise OutOfTime

    monkeypatch.setattr(Blame, "culprits", run_out)
    result = run(SHARED_BY_JOBS, "")
    assert (result.verdict, result.lock_helps) == ("lock-needed", None)
    assert "does not cure" not in " ".join(result.advice)
