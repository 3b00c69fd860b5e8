// Fault: a one-entry memo keeps its key and its value in two atomics, and stores the key first.
// Truth: wrong output, one preemption. A stores its key; B, a compile of the same module, finds the key
// with the old value. The memo must first hold another module's entry, or none. There is no data race.
// Twin: the memo is thread-local.
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

static long cost_of(long key) { return key * 17 % 4099 + 1; }

static atomic_long memo_key, memo_cost;
static void compile_faulty(Job *job) {
    long key = hash(job->name);
    if (memo_key == key) { add(job, memo_cost); return; }
    long cost = cost_of(key);
    memo_key = key;
    memo_cost = cost;
    add(job, cost);
}

static _Thread_local long own_key, own_cost;
static void compile_fixed(Job *job) {
    long key = hash(job->name);
    if (own_key != key) own_key = key, own_cost = cost_of(key);
    add(job, own_cost);
}

EXPORT_BOTH
