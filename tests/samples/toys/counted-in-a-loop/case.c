/* Fault: the depth of nesting is a global. Some compiles count it up and down, and others read it.
 * Truth: wrong output, one preemption. Every instruction makes its access forty times in a row.
 * Twin: the depth belongs to the thread. */
#define _GNU_SOURCE
#include "../toy.h"

static int depth;
static __thread int own_depth;

__attribute__((noinline)) static void enter(int *counter, int by) { *counter += by; }

static void compile(Job *job, int *counter) {
    long sum = 0;
    if (is(job, "nested")) {
        for (int n = 0; n < 40; n++) enter(counter, 1);
        for (int n = 0; n < 40; n++) enter(counter, -1);
    } else {
        for (int n = 0; n < 40; n++) sum += *(volatile int *)counter;
    }
    add(job, sum);
}

static void compile_faulty(Job *job) { compile(job, &depth); }
static void compile_fixed(Job *job) { compile(job, &own_depth); }
EXPORT_BOTH
