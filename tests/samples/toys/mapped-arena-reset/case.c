// Fault: the last compile to leave an arena that the first one mapped wipes it, but only after it has let
// go of the lock.
// Truth: wrong output, two preemptions, any two compiles. A leaves last and is parked before the wipe; B
// enters, stores its value and is parked; A wipes; B reads zero.
// Twin: the wipe is inside the lock.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../toy.h"

enum { CELLS = 1 << 24 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile long *arena;
static size_t users, top;

static void wipe(size_t cells) { for (size_t i = 0; i < cells; i++) arena[i] = 0; }
static void lower(Job *job, int wipes_inside) {
    pthread_mutex_lock(&mutex);
    if (!arena) arena = mmap(NULL, CELLS * sizeof(long), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    volatile long spare, *cell = top < CELLS ? &arena[top++] : &spare;
    users++;
    pthread_mutex_unlock(&mutex);
    *cell = hash(job->name);
    add(job, *cell);
    pthread_mutex_lock(&mutex);
    size_t dirty = --users ? 0 : top;
    top -= dirty;
    if (wipes_inside) wipe(dirty);
    pthread_mutex_unlock(&mutex);
    if (!wipes_inside) wipe(dirty);
}
static void compile_faulty(Job *job) { lower(job, 0); }
static void compile_fixed(Job *job) { lower(job, 1); }

EXPORT_BOTH
