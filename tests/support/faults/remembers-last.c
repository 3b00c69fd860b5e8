/* An output depends on the one before it, through a global, with or without threads. */
#include "wrap.h"

static volatile size_t last_length;

static void faulty_emit(struct job *job) {
    emit(job);
    size_t before = last_length;
    last_length = length(job);
    if (before && before != length(job)) corrupt(job);
}
