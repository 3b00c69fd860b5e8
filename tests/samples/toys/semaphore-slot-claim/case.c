// Fault: a semaphore admits two compiles to two work areas, but an area is claimed by a test and a later
// store.
// Truth: wrong output, two preemptions, different modules. A finds area 0 free; B claims it, fills it and
// is parked; A claims and fills it too; B reads A's value.
// Twin: an area is claimed by an atomic exchange.
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

static sem_t admitted;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static atomic_int busy[2];
static volatile long areas[2];

static void set_up(void) { sem_init(&admitted, 0, 2); }
static void enter(void) { pthread_once(&once, set_up); while (sem_wait(&admitted)) {} }
static void work_and_leave(Job *job, int area) {
    areas[area] = hash(job->name);
    long value = areas[area];
    busy[area] = 0;
    sem_post(&admitted);
    add(job, value);
}
static void compile_faulty(Job *job) {
    enter();
    int area = busy[0] ? 1 : 0;
    busy[area] = 1;
    work_and_leave(job, area);
}
static void compile_fixed(Job *job) {
    enter();
    int area = 0;
    while (atomic_exchange(&busy[area], 1)) area ^= 1;
    work_and_leave(job, area);
}

EXPORT_BOTH
