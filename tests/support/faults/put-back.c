/* A global that holds the same value after a compile as before it. */
#include "wrap.h"

static volatile int depth;

static void faulty_emit(struct job *job) {
    int outer = depth;
    depth = outer + 1;
    emit(job);
    if (outer) corrupt(job);
    depth = outer;
}
