// Fault: every third compile frees an entry under the lock, and the entry is used after unlocking.
// Truth: wrong output, one preemption. The first flush comes before any module is compiled again.
// Twin: the entry is used under the lock.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>

#include "../toy.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long uses, *entry;

static void lower(Job *job, int unlocks_first) {
    pthread_mutex_lock(&mutex);
    if (++uses == 3) free(entry), entry = 0, uses = 0;
    if (!entry) *(entry = malloc(sizeof *entry)) = 7;
    volatile long *found = entry;
    if (!unlocks_first) add(job, *found);
    pthread_mutex_unlock(&mutex);
    if (unlocks_first) add(job, *found);
}
static void compile_faulty(Job *job) { lower(job, 1); }
static void compile_fixed(Job *job) { lower(job, 0); }

EXPORT_BOTH
