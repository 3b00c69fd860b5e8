// Fault: formatted names come from a ring of four static buffers.
// Truth: wrong output, one preemption, but only once the other thread has compiled four times.
// Twin: each thread has a ring of its own.
#define _GNU_SOURCE
#include <stdatomic.h>

#include "../toy.h"

static atomic_uint turn;
static volatile long ring[4];
static __thread volatile long own_ring[4];

static void lower(Job *job, volatile long *slots) {
    volatile long *slot = &slots[turn++ % 4];
    *slot = hash(job->name);
    add(job, *slot);
}
static void compile_faulty(Job *job) { lower(job, ring); }
static void compile_fixed(Job *job) { lower(job, own_ring); }

EXPORT_BOTH
