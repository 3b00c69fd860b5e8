/* Fault: The tuner copies the import table, works on the copy and writes all of it back. An import bound
 * meanwhile is lost, but stays marked as bound.
 * Interleaving: A (tune) takes its snapshot and is paused. B (import) binds a helper that was unbound and runs
 * to its end. A writes back. Both outputs are right, but a later import of that helper emits address zero
 * until an unload runs. One pause is enough.
 * Variable: The fault is in imports, which no longer agrees with bound_mask.
 * Twin: The tuner drops its copy if the table has changed since the snapshot. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <stdatomic.h>

typedef struct { long address[4]; int near[4]; } Imports;
static pthread_rwlock_t import_lock = PTHREAD_RWLOCK_INITIALIZER;
static Imports imports;
static unsigned bound_mask;
static long import_revision;

static pthread_mutex_t cost_lock[4] = {[0 ... 3] = PTHREAD_MUTEX_INITIALIZER};
static long costs[101];
static atomic_long cost_queries;

static void account(Job *job) {
    int at = job->steps % 4;
    atomic_fetch_add(&cost_queries, 1);
    pthread_mutex_lock(&cost_lock[at]);
    if (!costs[job->steps]) costs[job->steps] = 3 * job->steps + 1;
    long cost = costs[job->steps];
    pthread_mutex_unlock(&cost_lock[at]);
    add(job, cost);
}

static void tune(Job *job, int careful) {
    pthread_rwlock_rdlock(&import_lock);
    Imports copy = imports;
    long revision = import_revision;
    pthread_rwlock_unlock(&import_lock);
    for (int i = 0; i < 4; i++) copy.near[i] = copy.address[i] && copy.address[i] < 8300;
    account(job);
    pthread_rwlock_wrlock(&import_lock);
    if (!careful || revision == import_revision) {
        imports = copy;
        import_revision++;
    }
    pthread_rwlock_unlock(&import_lock);
}

static void compile(Job *job, int careful) {
    account(job);
    if (is(job, "tune")) tune(job, careful);
    else if (is(job, "import")) {
        int helper = job->steps % 4;
        pthread_rwlock_wrlock(&import_lock);
        if (!(bound_mask >> helper & 1)) {
            imports.address[helper] = 8192 + 64 * helper;
            bound_mask |= 1u << helper;
            import_revision++;
        }
        add(job, imports.address[helper]);
        pthread_rwlock_unlock(&import_lock);
    } else if (is(job, "unload")) {
        pthread_rwlock_wrlock(&import_lock);
        memset(&imports, 0, sizeof imports);
        bound_mask = 0;
        import_revision++;
        pthread_rwlock_unlock(&import_lock);
    }
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
