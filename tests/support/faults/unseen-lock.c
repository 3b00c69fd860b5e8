/* The state of racy-global, behind a lock on the heap that is polled. */
#include "wrap.h"

#include <unistd.h>

static int *busy;
static void *volatile current_module;

__attribute__((constructor)) static void allocate(void) { busy = calloc(1, sizeof *busy); }

static void faulty_emit(struct job *job) {
    int *lock = busy;
    while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE)) usleep(1000);
    current_module = job->module;
    emit(job);
    if (current_module != job->module) corrupt(job);
    __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
}
