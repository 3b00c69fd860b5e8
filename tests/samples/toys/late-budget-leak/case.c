// Fault: a memory budget is read in one locked region and written in the next. The last compile to leave
// audits it, and a mismatch turns optimisation off for good.
// Truth: wrong output in a later compile, two preemptions. A reads the budget to reserve; B reserves and is
// parked; A writes over that, and ends; B gives back what is no longer counted. Both outputs are right, and
// every later one is wrong.
// Twin: the budget changes in one locked region.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

enum { BUDGET = 1 << 20 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long budget = BUDGET;
static int active, is_degraded;

static void adjust(long change, int at_once) {
    pthread_mutex_lock(&mutex);
    long left = budget + change;
    if (!at_once) pthread_mutex_unlock(&mutex), pthread_mutex_lock(&mutex);
    budget = left;
    pthread_mutex_unlock(&mutex);
}
static void lower(Job *job, int at_once) {
    pthread_mutex_lock(&mutex);
    active++;
    int level = is_degraded ? 0 : 3;
    pthread_mutex_unlock(&mutex);
    adjust(-job->steps, at_once);
    add(job, level);
    adjust(job->steps, at_once);
    pthread_mutex_lock(&mutex);
    if (!--active && budget != BUDGET) is_degraded = 1;
    pthread_mutex_unlock(&mutex);
}
static void compile_faulty(Job *job) { lower(job, 0); }
static void compile_fixed(Job *job) { lower(job, 1); }

EXPORT_BOTH
