// Fault: every 256th compile empties a table, and takes no lock to do so.
// Truth: wrong output, one preemption, in a process that has compiled 254 or 255 times.
// Twin: the table is emptied under its lock.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>

#include "../toy.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint compiles;
static volatile long entry;

static void lower(Job *job, int evicts_under_the_lock) {
    int evicts = ++compiles % 256 == 0;
    if (evicts && !evicts_under_the_lock) entry = 0;
    pthread_mutex_lock(&mutex);
    if (evicts && evicts_under_the_lock) entry = 0;
    entry = hash(job->name);
    add(job, entry);
    pthread_mutex_unlock(&mutex);
}
static void compile_faulty(Job *job) { lower(job, 0); }
static void compile_fixed(Job *job) { lower(job, 1); }

EXPORT_BOTH
