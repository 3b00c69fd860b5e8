/* Fault: the driver waits for any child and throws away the statuses that are not its own.
 * Interleaving: A starts its assembler. B starts its own and reaps both, and A finds
 * no child and reports a failure. The output of A is wrong. This takes one switch.
 * State: the process's set of children is at fault.
 * Twin: the driver waits for its own child by its id. */
#define _GNU_SOURCE
#include "../toy.h"
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

/* It waits until no child is left, so the result does not depend on which child ends first. */
static int collect(pid_t child, int safe) {
    int status, result = -1;
    for (pid_t ended; (ended = waitpid(safe ? child : -1, &status, 0)) > 0 || errno == EINTR;)
        if (ended == child && WIFEXITED(status)) result = WEXITSTATUS(status);
    return result;
}

static void compile(Job *job, int safe) {
    if (!is(job, "assemble")) return;
    int registers = hash(job->name) % 64 + 1;
    pid_t child = fork();
    if (child == 0) _exit(registers);
    add(job, child < 0 ? -1 : collect(child, safe));
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
