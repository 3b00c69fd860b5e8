/* Fault: each symbol's register is kept in one table on the heap, with no lock.
 * Interleaving: every job has 24 symbols of its own. Only jobs 4 and 9 share the 25th.
 * State: the table is at fault.
 * Twin: the 25th symbol is the job's own too, and a lock keeps two compiles of one job apart. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <stdlib.h>

enum { OWN = 24 };
int *registers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void set_up(void) { registers = calloc(1024, sizeof(int)); }

__attribute__((noipa)) static int symbol(int job, int number, int safe) {
    if (number < OWN) return job * OWN + number;
    return !safe && (job == 4 || job == 9) ? 1000 : 900 + job;
}

__attribute__((noipa)) static void compile(Job *job, int count, int safe) {
    for (int n = 0; n < count; n++) registers[symbol(job->steps, n, safe)] = 100 * job->steps + n;
    for (int n = 0; n < count; n++) add(job, registers[symbol(job->steps, n, safe)]);
}

static void compile_faulty(Job *job) { compile(job, OWN + 1, 0); }
static void compile_fixed(Job *job) {
    pthread_mutex_lock(&lock);
    compile(job, OWN + 1, 1);
    pthread_mutex_unlock(&lock);
}
EXPORT_BOTH
