// Fault: every 24th compile rebuilds an index, which one job's first compile reads with no lock.
// Truth: wrong output, two preemptions. That job must not have been compiled among the first 22.
// Twin: the index is read under the lock.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include "../toy.h"
#define LOCK pthread_mutex_lock(&mu)
#define UNLOCK pthread_mutex_unlock(&mu)
static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;
static volatile long index_[300];
static long compiles, erf_result;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static void fill(void) {
    for (int i = 0; i < 300; i++)
        index_[i] = 7 * i + 3;
}
static void lower(Job *j, int bug) {
    pthread_once(&once, fill);
    LOCK;
    if (++compiles % 24 == 0) {
        for (int i = 0; i < 300; i++)
            index_[i] = -1;
        fill();
    }
    long r = is(j, "m5") ? erf_result : 1;
    UNLOCK;
    if (!r) {
        if (!bug)
            LOCK;
        r = index_[211];
        if (!bug)
            UNLOCK;
        LOCK;
        erf_result = r;
        UNLOCK;
    }
    add(j, r);
}
static void compile_faulty(Job *j) { lower(j, 1); }
static void compile_fixed(Job *j) { lower(j, 0); }
EXPORT_BOTH
