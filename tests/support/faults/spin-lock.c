/* The state of racy-global, behind a lock that never sleeps. */
#include "wrap.h"

static int busy;
static void *volatile current_module;

static void faulty_emit(struct job *job) {
    while (__atomic_exchange_n(&busy, 1, __ATOMIC_ACQUIRE))
        while (__atomic_load_n(&busy, __ATOMIC_RELAXED)) __builtin_ia32_pause();
    current_module = job->module;
    emit(job);
    if (current_module != job->module) corrupt(job);
    __atomic_store_n(&busy, 0, __ATOMIC_RELEASE);
}
