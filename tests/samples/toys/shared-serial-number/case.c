/* Fault: a compile steps an atomic counter and then reads it again, so two can get one number. Debug
 * compiles keep their lines under that number, in a locked table, until they end.
 * Truth: wrong output, two preemptions, far apart and on different state.
 * Twin: the number is the result of the step. */
#define _GNU_SOURCE
#include <pthread.h>
#include "../toy.h"

static long serial, lines[2], passes[4];
static pthread_mutex_t lines_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline)) static long add_lines(long unit, long count) {
    pthread_mutex_lock(&lines_lock);
    long before = lines[0] == unit ? lines[1] : 0;
    if (count > 0 && !lines[0]) lines[0] = unit, lines[1] = count;
    if (count < 0 && lines[0] == unit) lines[0] = lines[1] = 0;
    pthread_mutex_unlock(&lines_lock);
    return before;
}

#define RUN_PASS(n) (__atomic_add_fetch(&passes[n], 1, 0), __atomic_load_n(&passes[n], 0))

static void compile(Job *job, long unit) {
    RUN_PASS(0), RUN_PASS(1), RUN_PASS(2), RUN_PASS(3);
    if (!is(job, "debug")) return;
    add(job, add_lines(unit, job->steps));
    add_lines(unit, -1);
}

static void compile_faulty(Job *job) {
    __atomic_add_fetch(&serial, 1, __ATOMIC_SEQ_CST);
    compile(job, __atomic_load_n(&serial, __ATOMIC_SEQ_CST));
}
static void compile_fixed(Job *job) { compile(job, __atomic_add_fetch(&serial, 1, __ATOMIC_SEQ_CST)); }
EXPORT_BOTH
