/* Fault: The constant pool is reserved with a compare-and-swap loop, but the padding is worked out once,
 * before the loop. A retry after a reservation of odd size leaves a constant misaligned.
 * Interleaving: A (vector) works out the padding of its one aligned constant, the 18th of 30. B (strings)
 * reserves an odd number of bytes. The swap of A fails, and its retry uses the old padding.
 * Variable: The fault is in cursor, which is atomic.
 * Twin: Each try works out the padding again. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include "../toy.h"

typedef struct { _Atomic unsigned long cursor; } State;
static State states[2];

static unsigned long reserve(State *s, unsigned long size, unsigned long align, int safe) {
    unsigned long at = s->cursor, padding = -at & (align - 1);
    while (!atomic_compare_exchange_strong(&s->cursor, &at, at + padding + size))
        if (safe) padding = -at & (align - 1);
    return at + padding;
}

static void compile(Job *job, State *s, int safe) {
    if (is(job, "plain")) return;
    for (int n = 0; n < 30; n++) {
        unsigned long size = is(job, "strings") && n == 11 ? 21 : 16 * (1 + n % 3);
        unsigned long align = is(job, "vector") && n == 17 ? 16 : 1;
        /* An aligned load drops the low bits of the offset, and this emits what it would drop. */
        add(job, size + reserve(s, size, align, safe) % align);
    }
}

static void compile_faulty(Job *job) { compile(job, &states[0], 0); }
static void compile_fixed(Job *job) { compile(job, &states[1], 1); }
EXPORT_BOTH
