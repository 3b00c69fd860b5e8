/* Fault: linking locks the destination library and then the source, and the job names both.
 * Interleaving: jobs 4 and 9 link the same two libraries in opposite directions, and deadlock.
 * State: the locks, which every job takes through the same two instructions.
 * Twin: the lock with the lower number is taken first. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>

static pthread_mutex_t libraries[11];

__attribute__((noipa)) static void link_into(Job *job, int first, int second) {
    pthread_mutex_lock(&libraries[first]);
    pthread_mutex_lock(&libraries[second]);
    add(job, first + second);
    pthread_mutex_unlock(&libraries[second]);
    pthread_mutex_unlock(&libraries[first]);
}

__attribute__((noipa)) static void compile(Job *job, int safe) {
    int low = job->steps == 9 ? 4 : job->steps, is_back = job->steps == 9 && !safe;
    link_into(job, low + is_back, low + !is_back);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
