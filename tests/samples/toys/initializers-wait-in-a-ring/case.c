/* Fault: A compile claims a module before it initializes the imports, and waits for modules that others
 * have claimed. Modules 3, 5 and 7 import each other in a ring, which one compile can walk but two cannot.
 * Interleaving: While the ring is not loaded, A (complex) claims module 3 and is paused. B (strings)
 * claims 7 and waits for 3. A claims 5 and waits for 7. No mutex is held during the deadlock.
 * Variable: The fault is in claimed[3] and claimed[7], whose accesses are all locked.
 * Twin: One loader lock covers a whole initialization. */
#define _GNU_SOURCE
#include <pthread.h>
#include "../toy.h"

enum { MODULES = 10 };
typedef struct { const Job *claimed[MODULES]; long value[MODULES]; } State;
static State states[2];
static const int imports[MODULES] = {[1] = 2, [2] = 9, [3] = 5, [4] = 2, [5] = 7, [7] = 3};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER, loader = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;

static long initialize(State *s, int module, const Job *job) {
    pthread_mutex_lock(&lock);
    while (s->claimed[module] && s->claimed[module] != job) pthread_cond_wait(&ready, &lock);
    long value = s->value[module];
    int needed = !value && !s->claimed[module];
    if (needed) s->claimed[module] = job;
    pthread_mutex_unlock(&lock);
    if (!needed) return value;
    if (imports[module]) initialize(s, imports[module], job);
    pthread_mutex_lock(&lock);
    value = s->value[module] = 500 + module;
    s->claimed[module] = NULL;
    pthread_cond_broadcast(&ready);
    pthread_mutex_unlock(&lock);
    return value;
}

static void compile(Job *job, State *s, int safe) {
    if (is(job, "unload")) {
        pthread_mutex_lock(&lock);
        memset(s->value, 0, sizeof s->value);
        pthread_mutex_unlock(&lock);
        return;
    }
    int module = is(job, "complex") ? 3 : is(job, "strings") ? 7 : is(job, "atomics") ? 1 : 4;
    if (safe) pthread_mutex_lock(&loader);
    add(job, initialize(s, module, job));
    if (safe) pthread_mutex_unlock(&loader);
}

static void compile_faulty(Job *job) { compile(job, &states[0], 0); }
static void compile_fixed(Job *job) { compile(job, &states[1], 1); }
EXPORT_BOTH
