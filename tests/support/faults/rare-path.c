/* The race of narrow-race, on a path that only an output with "rare" in it takes. */
#include "guard.h"

static void *volatile rare_module;

static void faulty_emit(struct job *job) {
    emit(job);
    if (!holds(job, "rare")) return;
    lock();
    rare_module = job->module;
    if (rare_module != job->module) corrupt(job);
    unlock();
}
