// Fault: values get their ids from an atomic counter, and the register of the last is taken to be its id
// less the first's.
// Truth: wrong output, one preemption, any two compiles. B draws ids between two of A's. The counter only
// grows, and is never loaded.
// Twin: a compile draws its whole range at once.
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

static atomic_long next_id;
static void compile_faulty(Job *job) {
    long first = next_id++, last = first;
    for (int i = 0; i < 3; i++) last = next_id++;
    add(job, last - first);
}
static void compile_fixed(Job *job) {
    volatile long first = atomic_fetch_add(&next_id, 4), last = first + 3;
    add(job, last - first);
}

EXPORT_BOTH
