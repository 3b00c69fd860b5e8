/* Fault: The tensor and texture passes share a staging bank. Each checks the flag of the other under one lock
 * and then raises its own under another, so both can get in.
 * Interleaving: A (tensor) sees no texture pass and is paused. B (texture) claims and fills the bank and is
 * paused. A claims and fills it too. B reads the value of A. Both must be paused, and only a tensor job with a
 * texture job is harmed.
 * Variable: The fault is in tensor_active and texture_active, which together guard staging_bank.
 * Twin: A pass raises its own flag first, and withdraws if it then sees the other. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <stdatomic.h>

typedef struct { pthread_mutex_t lock; int raised; } Flag;
static Flag tensor_active = {PTHREAD_MUTEX_INITIALIZER, 0}, texture_active = {PTHREAD_MUTEX_INITIALIZER, 0};
static atomic_long staging_bank;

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

static int is_raised(Flag *flag) {
    pthread_mutex_lock(&flag->lock);
    int raised = flag->raised;
    pthread_mutex_unlock(&flag->lock);
    return raised;
}

static int swap_flag(Flag *flag, int value) {
    pthread_mutex_lock(&flag->lock);
    int before = flag->raised;
    flag->raised = value;
    pthread_mutex_unlock(&flag->lock);
    return before;
}

static void lower(Job *job, Flag *own, Flag *other, int careful) {
    int clear = !is_raised(other);
    account(job);
    int claimed = clear && !swap_flag(own, 1);
    if (careful && claimed && is_raised(other)) {
        swap_flag(own, 0);
        claimed = 0;
    }
    long descriptor = hash(job->name) + job->steps;
    if (claimed) atomic_store(&staging_bank, descriptor);
    account(job);
    add(job, claimed ? atomic_load(&staging_bank) : descriptor);
    if (claimed) swap_flag(own, 0);
}

static void compile(Job *job, int careful) {
    if (is(job, "tensor")) lower(job, &tensor_active, &texture_active, careful);
    else if (is(job, "texture")) lower(job, &texture_active, &tensor_active, careful);
    else account(job);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
