/* The racy state lies in a library that this one needs. */
#include "wrap.h"

void remember(void *module);
void *recall(void);

static void faulty_emit(struct job *job) {
    remember(job->module);
    emit(job);
    if (recall() != job->module) corrupt(job);
}
