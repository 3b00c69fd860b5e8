/* A race that changes the code and leaves it valid. */
#include "wrap.h"

static void *volatile current_module;

static void faulty_emit(struct job *job) {
    current_module = job->module;
    emit(job);
    if (current_module != job->module) alter(job);
}
