/* Fault: the lexer reads from one fixed descriptor, at which each compile puts its source.
 * Interleaving: A and then B call dup2, and A reads the source of B.
 * State: the table of descriptors is at fault.
 * Twin: the lexer is given the compile's own descriptor. */
#define _GNU_SOURCE
#include "../toy.h"
#include <sys/mman.h>
#include <unistd.h>

static int lexers_input;

__attribute__((constructor)) static void reserve_a_descriptor(void) {
    lexers_input = memfd_create("nothing", MFD_CLOEXEC);
}

static void compile(Job *job, int safe) {
    char text[32] = "";
    int source = memfd_create("source", MFD_CLOEXEC);
    add(job, write(source, job->name, strlen(job->name)));
    add(job, pread(safe ? source : dup2(source, lexers_input), text, 31, 0));
    add(job, hash(text));
    close(source);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
