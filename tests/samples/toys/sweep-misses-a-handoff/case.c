/* Fault: A sweep clears the literal pool when both stages are empty. It reads the count of the back end before
 * that of the front end, so it can miss a compile that moves between them.
 * Interleaving: A (sweep) sees an empty back end and is paused. B (literal) passes through the front end into
 * the back end and is paused. A sees an empty front end and clears the pool. B emits zero. Both must be
 * paused, and only this pair of kinds is harmed.
 * Variable: The fault is in the reading of in_back_end and in_front_end, which together guard literals.
 * Twin: The sweep reads in_back_end again while it holds front_lock. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t front_lock = PTHREAD_MUTEX_INITIALIZER, back_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t pool_lock = PTHREAD_RWLOCK_INITIALIZER;
static int in_front_end, in_back_end;
static long literals[101];

static pthread_mutex_t mangle_lock[4] = {[0 ... 3] = PTHREAD_MUTEX_INITIALIZER};
static struct { char name[32]; long code; } mangled[4];
static atomic_long mangle_calls;

static void account(Job *job) {
    int at = job->steps % 4;
    pthread_mutex_lock(&mangle_lock[at]);
    if (strcmp(mangled[at].name, job->name)) {
        strcpy(mangled[at].name, job->name);
        mangled[at].code = hash(job->name);
    }
    add(job, mangled[at].code);
    pthread_mutex_unlock(&mangle_lock[at]);
    atomic_fetch_add(&mangle_calls, 1);
}

static int change(pthread_mutex_t *lock, int *count, int by) {
    pthread_mutex_lock(lock);
    int now = *count += by;
    pthread_mutex_unlock(lock);
    return now;
}

static void sweep(Job *job, int careful) {
    int emitting = change(&back_lock, &in_back_end, 0);
    account(job);
    pthread_mutex_lock(&front_lock);
    if (careful) emitting = change(&back_lock, &in_back_end, 0);
    if (!emitting && !in_front_end) {
        pthread_rwlock_wrlock(&pool_lock);
        memset(literals, 0, sizeof literals);
        pthread_rwlock_unlock(&pool_lock);
    }
    pthread_mutex_unlock(&front_lock);
}

static void literal(Job *job) {
    change(&front_lock, &in_front_end, 1);
    pthread_rwlock_wrlock(&pool_lock);
    literals[job->steps] = 1000 + 17 * job->steps;
    pthread_rwlock_unlock(&pool_lock);
    change(&back_lock, &in_back_end, 1);
    change(&front_lock, &in_front_end, -1);
    account(job);
    pthread_rwlock_rdlock(&pool_lock);
    add(job, literals[job->steps]);
    pthread_rwlock_unlock(&pool_lock);
    change(&back_lock, &in_back_end, -1);
}

static void compile(Job *job, int careful) {
    if (is(job, "sweep")) sweep(job, careful);
    else if (is(job, "literal")) literal(job);
    else account(job);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
