// Fault: a look-up holds only the read lock, yet moves the entry that it finds to the front.
// Truth: wrong output, one preemption, modules of different modes. A moves its entry to the front and is
// parked; B moves its own there; A reads the front. Other schedules lose an entry for good.
// Twin: look-ups that reorder take the write lock; the others still share the read lock.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

typedef struct { const char *mode; long latency; } Rule;
static pthread_rwlock_t rules_lock = PTHREAD_RWLOCK_INITIALIZER;
static Rule rules[] = {{"debug", 90}, {"exact", 40}, {"fast", 8}, {"small", 21}};

__attribute__((noinline)) static void promote(const char *mode) {
    for (int i = 1; i < 4; i++)
        if (!strcmp(rules[i].mode, mode)) { Rule found = rules[i]; rules[i] = rules[0]; rules[0] = found; return; }
}
static void compile_faulty(Job *job) {
    pthread_rwlock_rdlock(&rules_lock);
    promote(job->mode);
    long latency = rules[0].latency;
    pthread_rwlock_unlock(&rules_lock);
    add(job, latency);
}
static void compile_fixed(Job *job) {
    pthread_rwlock_rdlock(&rules_lock);
    if (!is(job, rules[0].mode)) {
        pthread_rwlock_unlock(&rules_lock);
        pthread_rwlock_wrlock(&rules_lock);
        promote(job->mode);
    }
    long latency = rules[0].latency;
    pthread_rwlock_unlock(&rules_lock);
    add(job, latency);
}

EXPORT_BOTH
