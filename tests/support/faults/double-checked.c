/* As lazy-set-up, but the set-up holds a mutex, which a thread that sees the flag never takes. */
#include "wrap.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int is_ready, table_entry;

static void faulty_emit(struct job *job) {
    emit(job);
    if (!is_ready) {
        pthread_mutex_lock(&mutex);
        is_ready = 1;
        table_entry = 42;
        pthread_mutex_unlock(&mutex);
    }
    if (table_entry != 42) corrupt(job);
}
