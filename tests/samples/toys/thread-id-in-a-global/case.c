// Fault: pthread_create stores the helper's id in a global, so a compile may join another's helper.
// Truth: wrong output or a crash, one preemption. Only the C library ever writes the variable.
// Twin: the id is on the stack.
#define _GNU_SOURCE
#include <pthread.h>

#include "../toy.h"

static void *help(void *job) { return (void *)hash(((Job *)job)->name); }

static void lower(Job *job, pthread_t *id) {
    void *result = 0;
    pthread_create(id, 0, help, job);
    pthread_join(*id, &result);
    add(job, (long)result);
}
static pthread_t helper;
static void compile_faulty(Job *job) { lower(job, &helper); }
static void compile_fixed(Job *job) { lower(job, &(pthread_t){0}); }

EXPORT_BOTH
