// Fault: whoever finds the built-ins being loaded tests the flag outside the mutex, and then waits.
// Truth: hang, two preemptions, first use only. A begins to load; B sees that and is parked before it
// locks; A finishes and broadcasts; B waits for ever.
// Twin: the flag is tested in a loop under the mutex.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

enum { ABSENT, LOADING, LOADED };
static atomic_int state;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t loaded = PTHREAD_COND_INITIALIZER;
static long built_ins[8];

static void load_if_first(void) {
    int expected = ABSENT;
    if (!atomic_compare_exchange_strong(&state, &expected, LOADING)) return;
    for (int i = 0; i < 8; i++) built_ins[i] = 100 + i;
    pthread_mutex_lock(&mutex);
    state = LOADED;
    pthread_cond_broadcast(&loaded);
    pthread_mutex_unlock(&mutex);
}
static void compile_faulty(Job *job) {
    load_if_first();
    if (state != LOADED) {
        pthread_mutex_lock(&mutex);
        do pthread_cond_wait(&loaded, &mutex); while (state != LOADED);
        pthread_mutex_unlock(&mutex);
    }
    add(job, built_ins[job->steps % 8]);
}
static void compile_fixed(Job *job) {
    load_if_first();
    pthread_mutex_lock(&mutex);
    while (state != LOADED) pthread_cond_wait(&loaded, &mutex);
    pthread_mutex_unlock(&mutex);
    add(job, built_ins[job->steps % 8]);
}

EXPORT_BOTH
