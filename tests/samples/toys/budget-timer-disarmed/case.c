/* Fault: the optimizer keeps its time budget in an interval timer, and the process has only one.
 * Interleaving: A arms the timer, B arms it and disarms it at its end, and A sees no time left
 * and skips its passes. The output of A is wrong. This takes one switch.
 * State: the process's ITIMER_VIRTUAL is at fault. The budget is a day, so it never really runs out.
 * Twin: each compile creates a timer of its own. */
#define _GNU_SOURCE
#include "../toy.h"
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

enum { BUDGET = 86400 };

static int time_left(timer_t *own) {
    struct itimerspec exact;
    struct itimerval coarse;
    if (own) return !timer_gettime(*own, &exact) && exact.it_value.tv_sec > 0;
    return !getitimer(ITIMER_VIRTUAL, &coarse) && coarse.it_value.tv_sec > 0;
}

static void compile(Job *job, int safe) {
    if (!is(job, "optimize")) return;
    timer_t own;
    if (safe) {
        if (timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_NONE}, &own)) abort();
        timer_settime(own, 0, &(struct itimerspec){.it_value.tv_sec = BUDGET}, NULL);
    } else {
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = BUDGET}, NULL);
    }
    long cost = hash(job->name);
    for (int pass = 0; pass < job->steps && time_left(safe ? &own : NULL); pass++) cost -= cost / 4;
    if (safe) timer_delete(own);
    else setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    add(job, cost);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
