// Fault: a loop passes a value through a global, and only its thirtieth turn uses what comes back.
// Truth: wrong output, one preemption, different modules.
// Twin: the loop holds a mutex.
#define _GNU_SOURCE
#include <pthread.h>

#include "../toy.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile long current;
static volatile int turns = 50, used = 29;

static void compile_faulty(Job *job) {
    long seen[64];
    for (int turn = 0; turn < turns; turn++) {
        current = hash(job->name);
        seen[turn] = current;
    }
    add(job, seen[used]);
}
static void compile_fixed(Job *job) {
    pthread_mutex_lock(&mutex);
    compile_faulty(job);
    pthread_mutex_unlock(&mutex);
}

EXPORT_BOTH
