/* Every output passes through one buffer, which only memcpy touches. */
#include "wrap.h"

static char scratch[1 << 20];

static void faulty_emit(struct job *job) {
    emit(job);
    if (job->failed || length(job) > sizeof scratch) return;
    memcpy(scratch, text(job), length(job));
    replace(job, scratch, length(job));
}
