/* A pointer that the other thread clears. */
#include "wrap.h"

static struct job *volatile current_job;

static void faulty_emit(struct job *job) {
    current_job = job;
    emit(job);
    if (current_job->failed) job->failed = 1;
    current_job = NULL;
}
