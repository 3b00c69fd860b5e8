// Fault: a job's third compile sets a global level for a while, and first compiles read it unlocked.
// Truth: wrong output, two preemptions. A compiles a job for the third time while B compiles
// another for the first time.
// Twin: the level is read under the lock.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include "../toy.h"
#define LOCK pthread_mutex_lock(&mu)
#define UNLOCK pthread_mutex_unlock(&mu)
static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;
static volatile long level = 2;
static struct {
    long result, profile;
    int count;
} memo[16];
static void lower(Job *j, int bug) {
    int s = j->steps & 15;
    LOCK;
    long r = memo[s].result;
    if (++memo[s].count == 3) {
        level = 3;
        memo[s].profile = hash(j->name) * level;
        level = 2;
    }
    UNLOCK;
    if (!r) {
        if (!bug)
            LOCK;
        r = hash(j->name) * level;
        if (!bug)
            UNLOCK;
        LOCK;
        memo[s].result = r;
        UNLOCK;
    }
    add(j, r);
}
static void compile_faulty(Job *j) { lower(j, 1); }
static void compile_fixed(Job *j) { lower(j, 0); }
EXPORT_BOTH
