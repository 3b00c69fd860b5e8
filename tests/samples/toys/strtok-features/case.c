// Fault: the list of target features is split with strtok.
// Truth: wrong output, one preemption, any two compiles. B's split ends the one that A has begun. The state
// lies in the C library.
// Twin: strtok_r. It also logs through fopen, fprintf, printf and fflush.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

static void compile_faulty(Job *job) {
    for (char *word = strtok(job->mode, ","); word; word = strtok(NULL, ",")) add(job, hash(word));
}
static void compile_fixed(Job *job) {
    FILE *log = fopen("/dev/null", "a");
    char *rest;
    for (char *word = strtok_r(job->mode, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) {
        add(job, hash(word));
        if (log) fprintf(log, "%s: feature %s at %.2f\n", job->name, word, job->steps / 3.0);
    }
    if (log) fclose(log);
    printf("compiled %s\n", job->name);
    fflush(stdout);
}

EXPORT_BOTH
