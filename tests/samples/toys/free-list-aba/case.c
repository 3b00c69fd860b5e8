// Fault: a lock-free list of scratch blocks pops by compare-and-swap with no tag.
// Truth: wrong output, two preemptions, different modules, in a process that has compiled once. A reads the
// head X and its successor Y; B pops both, gives X back and is parked while it holds Y; A's swap succeeds,
// so A takes Y too and overwrites it.
// Twin: the head carries a tag that every change raises.
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

enum { BLOCKS = 1 << 16 };
static struct { atomic_uint next; volatile long value; } blocks[BLOCKS];
static _Atomic uint64_t head;
static atomic_uint made;

static unsigned take(uint64_t tag) {
    uint64_t old = head;
    while ((uint32_t)old) {
        uint64_t next = blocks[(uint32_t)old].next;
        if (atomic_compare_exchange_strong(&head, &old, ((old >> 32) + tag) << 32 | next)) return (uint32_t)old;
    }
    return ++made % BLOCKS;
}
static void give(unsigned block, uint64_t tag) {
    uint64_t old = head;
    do blocks[block].next = (uint32_t)old;
    while (!atomic_compare_exchange_strong(&head, &old, ((old >> 32) + tag) << 32 | block));
}
static void lower(Job *job, uint64_t tag) {
    unsigned tokens = take(tag), tree = take(tag);
    blocks[tokens].value = hash(job->name);
    blocks[tree].value = blocks[tokens].value + job->steps;
    give(tokens, tag);
    add(job, blocks[tree].value);
    give(tree, tag);
}
static void compile_faulty(Job *job) { lower(job, 0); }
static void compile_fixed(Job *job) { lower(job, 1); }

EXPORT_BOTH
