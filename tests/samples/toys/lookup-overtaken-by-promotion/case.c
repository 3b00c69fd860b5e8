/* Fault: A lookup tries the hot tier and then the cold tier, while a promotion moves a symbol from cold to
 * hot. A symbol that moves between the two tries is found in neither.
 * Interleaving: Two profile jobs run first. A (link) misses symbol 19 in the hot tier. B, the third
 * profile job, promotes that symbol. A misses it in the cold tier and emits an unresolved address.
 * Variable: The fault is in hot[19] and cold[19], whose accesses are all locked.
 * Twin: A lookup tries the cold tier first, which is the direction in which symbols move. */
#define _GNU_SOURCE
#include <pthread.h>
#include "../toy.h"

enum { SYMBOLS = 32, PROFILED = 19 };
typedef struct { long hot[SYMBOLS], cold[SYMBOLS]; int samples, loaded; } State;
static State states[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t world = PTHREAD_RWLOCK_INITIALIZER;

static long probe(const long *tier, int symbol) {
    pthread_mutex_lock(&lock);
    long address = tier[symbol];
    pthread_mutex_unlock(&lock);
    return address;
}

static long resolve(State *s, int symbol, int safe) {
    long address = probe(safe ? s->cold : s->hot, symbol);
    if (!address) address = probe(safe ? s->hot : s->cold, symbol);
    return address;
}

static void compile(Job *job, State *s, int safe) {
    if (is(job, "reload")) {
        pthread_rwlock_wrlock(&world);
        memset(s, 0, sizeof *s);
        pthread_rwlock_unlock(&world);
        return;
    }
    pthread_rwlock_rdlock(&world);
    pthread_mutex_lock(&lock);
    for (; s->loaded < SYMBOLS; s->loaded++) s->cold[s->loaded] = 8192 + 64 * s->loaded;
    if (is(job, "profile") && s->samples < 3 && ++s->samples == 3) {
        s->hot[PROFILED] = s->cold[PROFILED];
        s->cold[PROFILED] = 0;
    }
    pthread_mutex_unlock(&lock);
    int count = is(job, "link") ? SYMBOLS : is(job, "small") ? 12 : 0;
    for (int n = 0; n < count; n++) add(job, resolve(s, n, safe));
    pthread_rwlock_unlock(&world);
}

static void compile_faulty(Job *job) { compile(job, &states[0], 0); }
static void compile_fixed(Job *job) { compile(job, &states[1], 1); }
EXPORT_BOTH
