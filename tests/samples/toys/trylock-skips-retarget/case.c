// Fault: a compile that cannot get the lock assumes that its holder is choosing the same subtarget, and
// uses the current one.
// Truth: wrong output, one preemption, modules of different modes. B runs while A holds the lock and has
// chosen. There is no data race.
// Twin: a compile that cannot get the lock works the value out by itself.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_long subtarget;

static void lower(Job *job, int trusts_holder) {
    long chosen;
    if (!pthread_mutex_trylock(&mutex)) {
        subtarget = hash(job->mode);
        chosen = subtarget;
        pthread_mutex_unlock(&mutex);
    } else {
        chosen = trusts_holder ? subtarget : hash(job->mode);
    }
    add(job, chosen);
}
static void compile_faulty(Job *job) { lower(job, 1); }
static void compile_fixed(Job *job) { lower(job, 0); }

EXPORT_BOTH
