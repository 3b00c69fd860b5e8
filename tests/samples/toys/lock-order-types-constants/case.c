// Fault: one path locks the types and then the constants, and the other path the reverse.
// Truth: deadlock, one preemption, modules of different modes. A holds its first lock when B starts.
// Twin: the reverse path only tries its second lock, and backs off to the usual order.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

static pthread_mutex_t types = PTHREAD_MUTEX_INITIALIZER, constants = PTHREAD_MUTEX_INITIALIZER;
static long type_uses, constant_uses;

static void lower(Job *job, int backs_off) {
    if (is(job, "exact")) {
        pthread_mutex_lock(&types);
        pthread_mutex_lock(&constants);
    } else {
        pthread_mutex_lock(&constants);
        if (!backs_off) pthread_mutex_lock(&types);
        else if (pthread_mutex_trylock(&types)) {
            pthread_mutex_unlock(&constants);
            pthread_mutex_lock(&types);
            pthread_mutex_lock(&constants);
        }
    }
    long balance = ++type_uses - ++constant_uses;
    pthread_mutex_unlock(&constants);
    pthread_mutex_unlock(&types);
    add(job, balance);
}
static void compile_faulty(Job *job) { lower(job, 0); }
static void compile_fixed(Job *job) { lower(job, 1); }

EXPORT_BOTH
