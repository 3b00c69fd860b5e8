/* A plain global that must keep its value for the whole emit, next to a harmless one. */
#include "wrap.h"

static void *volatile current_module;
static volatile long emitted;

static void faulty_emit(struct job *job) {
    current_module = job->module;
    emit(job);
    if (current_module != job->module) corrupt(job);
    emitted++;
}
