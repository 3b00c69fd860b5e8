/* The faults of leak and of racy-global together. */
#include "wrap.h"

static _Atomic int poisoned;
static void *volatile current_module;

static void faulty_emit(struct job *job) {
    current_module = job->module;
    emit(job);
    if (current_module != job->module) corrupt(job);
    if (poisoned && holds(job, "victim")) alter(job);
    if (holds(job, "poison")) poisoned = 1;
}
