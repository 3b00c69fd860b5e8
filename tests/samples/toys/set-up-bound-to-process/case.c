// Fault: a scratch word, in a compiler that refuses to work in a fork, as a GPU's driver does.
// Truth: wrong output, one preemption, different modules.
// Twin: the word is thread-local.
#define _GNU_SOURCE
#include <stdlib.h>
#include <unistd.h>

#include "../toy.h"

static pid_t owner;
static volatile long shared_scratch;
static __thread volatile long own_scratch;

__attribute__((constructor)) static void set_up(void) { owner = getpid(); }

static void lower(Job *job, volatile long *scratch) {
    if (getpid() != owner) abort();
    *scratch = hash(job->name);
    add(job, *scratch);
}
static void compile_faulty(Job *job) { lower(job, &shared_scratch); }
static void compile_fixed(Job *job) { lower(job, &own_scratch); }

EXPORT_BOTH
