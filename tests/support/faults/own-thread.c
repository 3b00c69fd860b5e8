/* The racy global is written on a thread that the compile starts. */
#include "wrap.h"

#include <pthread.h>

static void *volatile current_module;

static void *work(void *argument) {
    struct job *job = argument;
    current_module = job->module;
    emit(job);
    if (current_module != job->module) corrupt(job);
    return NULL;
}

static void faulty_emit(struct job *job) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, job);
    pthread_join(thread, NULL);
}
