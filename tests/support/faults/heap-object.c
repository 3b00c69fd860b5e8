/* A field of an object on the heap, two pointers away from a global. The window is one load. */
#include "guard.h"

struct notes { long unused; void *volatile module; };
static struct context { struct notes *notes; } *volatile shared_context;

__attribute__((constructor)) static void allocate(void) {
    shared_context = malloc(sizeof *shared_context);
    shared_context->notes = calloc(1, sizeof *shared_context->notes);
}

static void faulty_emit(struct job *job) {
    emit(job);
    struct notes *notes = shared_context->notes;
    lock();
    notes->module = job->module;
    if (notes->module != job->module) corrupt(job);
    unlock();
}
