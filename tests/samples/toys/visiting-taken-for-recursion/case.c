/* Fault: The purity analysis takes a function marked as being visited for a recursive call and assumes
 * that it is pure. The mark may belong to another compile, and the caller's verdict is cached.
 * Interleaving: A (inline) marks function 5 and is paused. B (prefetch) analyses function 2, which calls
 * 5, and caches it as pure. Both outputs are right. Only a later hoist job shows the damage.
 * Variable: The fault is in verdict[5] and lasts in verdict[2]. Every access is locked.
 * Twin: Recursion is recognised from the compile's own call path. */
#define _GNU_SOURCE
#include <pthread.h>
#include "../toy.h"

enum { UNKNOWN, VISITING, PURE, IMPURE, FUNCTIONS = 10, STORES = 6 };
typedef struct { int verdict[FUNCTIONS]; } State;
static State states[2];
static const int callees[FUNCTIONS][2] = {[1] = {3, 5}, [2] = {4, 5}, [3] = {3}, [5] = {7, 6}, [8] = {8, 9}};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int analyse(State *s, int function, unsigned path, int safe) {
    pthread_mutex_lock(&lock);
    int seen = s->verdict[function];
    if (seen == UNKNOWN) s->verdict[function] = VISITING;
    pthread_mutex_unlock(&lock);
    if (seen >= PURE) return seen;
    if (safe ? path >> function & 1 : seen == VISITING) return PURE;
    int verdict = function == STORES ? IMPURE : PURE;
    for (int n = 0; n < 2 && callees[function][n]; n++)
        if (analyse(s, callees[function][n], path | 1u << function, safe) == IMPURE) verdict = IMPURE;
    pthread_mutex_lock(&lock);
    s->verdict[function] = verdict;
    pthread_mutex_unlock(&lock);
    return verdict;
}

static void compile(Job *job, State *s, int safe) {
    if (is(job, "flush")) {
        pthread_mutex_lock(&lock);
        for (int n = 0; n < FUNCTIONS; n++)
            if (s->verdict[n] != VISITING) s->verdict[n] = UNKNOWN;
        pthread_mutex_unlock(&lock);
    }
    if (is(job, "inline")) analyse(s, 1, 0, safe);
    if (is(job, "prefetch")) analyse(s, 2, 0, safe);
    if (is(job, "hoist")) add(job, analyse(s, 2, 0, safe));
    if (is(job, "leaf")) add(job, analyse(s, 8, 0, safe));
}

static void compile_faulty(Job *job) { compile(job, &states[0], 0); }
static void compile_fixed(Job *job) { compile(job, &states[1], 1); }
EXPORT_BOTH
