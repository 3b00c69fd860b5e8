/* The race of racy-global, on the heap. */
#include "wrap.h"

static void *volatile *current_module;

__attribute__((constructor)) static void allocate(void) {
    current_module = malloc(sizeof *current_module);
}

static void faulty_emit(struct job *job) {
    *current_module = job->module;
    emit(job);
    if (*current_module != job->module) corrupt(job);
}
