/* Two pointers that race together, so that a private copy of either cures nothing. */
#include "wrap.h"

static void *volatile owner;
static struct job *volatile owners_job;

static void faulty_emit(struct job *job) {
    owner = job->module;
    owners_job = job;
    emit(job);
    if (owner != job->module || owners_job != job) corrupt(job);
}
