/* A thread that loses the race waits for ever. */
#include "wrap.h"

#include <unistd.h>

static void *volatile current_module;

static void faulty_emit(struct job *job) {
    current_module = job->module;
    emit(job);
    while (current_module != job->module) pause();
}
