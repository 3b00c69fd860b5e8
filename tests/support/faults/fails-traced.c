/* Healthy, except that every output is broken under the tracer. */
#include "traced.h"

static void faulty_emit(struct job *job) {
    emit(job);
    if (is_traced()) corrupt(job);
}
