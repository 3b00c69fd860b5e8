/* Fault: under memory pressure a lean compile borrows the memory of the line table for a while.
 * The bulk compile reads the table without a pin, because its own pressure has ended by then.
 * Interleaving: "huge" is paused while it holds the pressure up. Then "tight" sees the pressure,
 * borrows the table and is paused before it reloads it. Then "huge" reads a spill as a line.
 * Variable: lines is at fault. Every access is locked or atomic.
 * Twin: the bulk compile pins the table like every other reader. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t reloaded = PTHREAD_COND_INITIALIZER;
static atomic_int pressure;
static int pins, borrowed;
static long lines[4] = {10, 20, 30, 40};

static void pin(int by) {
    pthread_mutex_lock(&lock);
    while (borrowed) pthread_cond_wait(&reloaded, &lock);
    pins += by;
    pthread_mutex_unlock(&lock);
}

static int borrow(long spill) {
    pthread_mutex_lock(&lock);
    int taken = !pins && !borrowed;
    if (taken) {
        borrowed = 1;
        for (int n = 0; n < 4; n++) lines[n] = spill;
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

static void reload(void) {
    pthread_mutex_lock(&lock);
    for (int n = 0; n < 4; n++) lines[n] = 10 * (n + 1);
    borrowed = 0;
    pthread_cond_broadcast(&reloaded);
    pthread_mutex_unlock(&lock);
}

static void emit_line(Job *job, int pinned) {
    if (pinned) pin(1);
    pthread_mutex_lock(&lock);
    add(job, lines[job->steps % 4]);
    pthread_mutex_unlock(&lock);
    if (pinned) pin(-1);
}

static void compile(Job *job, int safe) {
    if (is(job, "bulk")) {
        pressure++;
        add(job, hash(job->name));
        pressure--;
        for (int n = 0; n < 20; n++) add(job, n * job->steps);
        emit_line(job, safe);
    } else if (is(job, "lean")) {
        int taken = pressure && borrow(hash(job->name));
        add(job, hash(job->name) % 64);
        if (taken) reload();
    } else if (is(job, "debug")) {
        emit_line(job, 1);
    }
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
