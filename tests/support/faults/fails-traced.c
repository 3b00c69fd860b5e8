/* Healthy, except that every output is broken under a tracer. */
#include "wrap.h"

#include <stdio.h>

static void faulty_emit(struct job *job) {
    char line[256];
    int tracer = 0;
    FILE *status = fopen("/proc/thread-self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "TracerPid: %d", &tracer);
    fclose(status);
    emit(job);
    if (tracer) corrupt(job);
}
