/* The state of racy-global, behind a mutex. */
#include "wrap.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *volatile current_module;

static void faulty_emit(struct job *job) {
    pthread_mutex_lock(&mutex);
    current_module = job->module;
    emit(job);
    if (current_module != job->module) corrupt(job);
    pthread_mutex_unlock(&mutex);
}
