/* Fault: every compile raises a shared maximum. A padded one also reads it twice, to size a frame
 * and then to clear it. Truth: wrong output, one preemption, while the maximum can still rise.
 * Twin: it reads the maximum once. */
#define _GNU_SOURCE
#include "../maximum.h"
#include "../toy.h"

static long widest;

static void compile(Job *job, int reads_twice) {
    note_maximum(&widest, job->steps);
    if (!is(job, "padded")) return;
    long size = __atomic_load_n(&widest, __ATOMIC_RELAXED);
    add(job, size - (reads_twice ? __atomic_load_n(&widest, __ATOMIC_RELAXED) : size));
}

static void compile_faulty(Job *job) { compile(job, 1); }
static void compile_fixed(Job *job) { compile(job, 0); }
EXPORT_BOTH
