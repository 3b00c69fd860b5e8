/* Fault: a gate admits a pass when no conflicting pass runs. The row of the renumbering pass omits
 * the scheduler, although the row of the scheduler names the renumbering pass.
 * Interleaving: "tuned" is admitted to scheduling and paused. Then "packed" is admitted to
 * renumbering and paused with the order changed. Then "tuned" reads that order.
 * Variable: the ORDER element of tables is at fault, through one missing bit in passes.
 * Twin: the gate consults the table in both directions. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <stdatomic.h>

enum { SCAN, FOLD, SCHEDULE, VERIFY, HOIST, RENUMBER, PASSES };
enum { ORDER, DEPTH };
#define BIT(pass) (1u << (pass))
static const struct { int table, writes; unsigned conflicts; } passes[PASSES] = {
    [SCAN] = {ORDER, 0, BIT(RENUMBER)},
    [FOLD] = {DEPTH, 0, BIT(HOIST)},
    [SCHEDULE] = {ORDER, 0, BIT(RENUMBER)},
    [VERIFY] = {ORDER, 0, BIT(RENUMBER)},
    [HOIST] = {DEPTH, 1, BIT(HOIST) | BIT(FOLD)},
    [RENUMBER] = {ORDER, 1, BIT(RENUMBER) | BIT(SCAN) | BIT(VERIFY)},
};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t left = PTHREAD_COND_INITIALIZER;
static int running[PASSES];
static atomic_long tables[2] = {100, 200};

static int blocked(int pass, int safe) {
    for (int other = 0; other < PASSES; other++) {
        if (!running[other]) continue;
        if (passes[pass].conflicts & BIT(other)) return 1;
        if (safe && (passes[other].conflicts & BIT(pass))) return 1;
    }
    return 0;
}

__attribute__((noinline)) static void run(Job *job, int pass, int safe) {
    pthread_mutex_lock(&lock);
    while (blocked(pass, safe)) pthread_cond_wait(&left, &lock);
    running[pass]++;
    pthread_mutex_unlock(&lock);
    long shift = passes[pass].writes ? job->steps + 1 : 0;
    atomic_long *table = &tables[passes[pass].table];
    if (shift) *table += shift;
    add(job, *table + pass);
    if (shift) *table -= shift;

    pthread_mutex_lock(&lock);
    running[pass]--;
    pthread_cond_broadcast(&left);
    pthread_mutex_unlock(&lock);
}

/* Each digit of a pipeline is the number of a pass. */
static void compile(Job *job, int safe) {
    const char *pipeline = is(job, "O1") ? "010103" : is(job, "O2") ? "0121013"
        : is(job, "loops") ? "0414103" : is(job, "layout") ? "051403" : is(job, "verify") ? "303" : "01";
    for (; *pipeline; pipeline++) run(job, *pipeline - '0', safe);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
