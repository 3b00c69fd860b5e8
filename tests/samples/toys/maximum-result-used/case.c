/* Fault: a compile raises a shared maximum twice, and expects the second time to find what the first
 * has left. Truth: wrong output, one preemption. The maximum is read only by its own loop.
 * Twin: the results are not used. */
#define _GNU_SOURCE
#include "../maximum.h"
#include "../toy.h"

static long widest;

static void compile_faulty(Job *job) {
    long before = raise_to(&widest, job->steps), left = before > job->steps ? before : job->steps;
    add(job, raise_to(&widest, job->steps) - left);
}

static void compile_fixed(Job *job) {
    note_maximum(&widest, job->steps);
    note_maximum(&widest, job->steps);
    add(job, 0);
}
EXPORT_BOTH
