// Fault: the last result is kept, and the lock is dropped between finding it and fetching it.
// Truth: wrong output, one preemption, only where a module is compiled twice in a row.
// Twin: one critical section, under a spin lock of the C library.
#define _GNU_SOURCE
#include <pthread.h>

#include "../toy.h"

static pthread_spinlock_t lock;
static volatile long last_key, last_result;
__attribute__((constructor)) static void set_up(void) { pthread_spin_init(&lock, 0); }

static void lower(Job *job, int drops_the_lock) {
    pthread_spin_lock(&lock);
    int is_a_hit = last_key == hash(job->name);
    if (drops_the_lock) pthread_spin_unlock(&lock), pthread_spin_lock(&lock);
    if (!is_a_hit) last_key = hash(job->name), last_result = 3 * hash(job->name);
    add(job, last_result);
    pthread_spin_unlock(&lock);
}
static void compile_faulty(Job *job) { lower(job, 1); }
static void compile_fixed(Job *job) { lower(job, 0); }

EXPORT_BOTH
