/* A counter that may lose counts, on which nothing depends. */
#include "wrap.h"

static volatile long plain_counter;

static void faulty_emit(struct job *job) {
    plain_counter++;
    emit(job);
}
