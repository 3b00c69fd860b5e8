// Fault: the driver hands an option to the back end through the environment.
// Truth: wrong output, one preemption, modules of different modes. B's setenv falls between A's setenv and
// A's getenv.
// Twin: the option is an argument, and the environment is only read.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

static void back_end(Job *job, const char *division) { add(job, division ? hash(division) : 0); }
static void compile_faulty(Job *job) {
    setenv("TOY_DIVISION", job->mode, 1);
    back_end(job, getenv("TOY_DIVISION"));
}
static void compile_fixed(Job *job) {
    const char *forced = getenv("TOY_FORCE_DIVISION");
    back_end(job, forced ? forced : job->mode);
}

EXPORT_BOTH
