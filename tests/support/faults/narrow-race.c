/* A race whose window is one instruction, which stress all but never hits. */
#include "wrap.h"

static void *volatile last_module;

static void faulty_emit(struct job *job) {
    emit(job);
    last_module = job->module;
    if (last_module != job->module) corrupt(job);
}
