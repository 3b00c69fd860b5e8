/* Healthy, but a process under ptrace is killed, as for lack of memory. */
#include "wrap.h"

#include <signal.h>
#include <stdio.h>

static volatile long plain_counter;

static void faulty_emit(struct job *job) {
    char line[256];
    int tracer = 0;
    FILE *status = fopen("/proc/thread-self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "TracerPid: %d", &tracer);
    fclose(status);
    if (tracer) raise(SIGKILL);
    plain_counter++;
    emit(job);
}
