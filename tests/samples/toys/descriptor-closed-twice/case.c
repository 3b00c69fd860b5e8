/* Fault: the listing pass closes a descriptor that fclose has already closed.
 * Interleaving: A calls fclose, B opens its spill file and gets the same number, A closes that
 * number again, and B cannot read its spill back. The output of B is wrong. This takes two switches.
 * State: the process's table of descriptors is at fault.
 * Twin: the descriptor is forgotten as soon as the stream owns it. */
#define _GNU_SOURCE
#include "../toy.h"
#include <sys/mman.h>
#include <unistd.h>

static void write_listing(Job *job, int safe) {
    int fd = memfd_create("listing", MFD_CLOEXEC);
    FILE *stream = fdopen(fd, "w");
    if (stream) {
        if (safe) fd = -1;
        for (int i = 0; i < job->steps; i++) fprintf(stream, "%s: step %d\n", job->name, i);
        add(job, ftell(stream));
        fclose(stream);
    }
    add(job, hash(job->name));
    if (fd >= 0) close(fd);
}

static void spill(Job *job) {
    long value = hash(job->name) + job->steps, back = 0;
    int fd = memfd_create("spill", MFD_CLOEXEC);
    if (write(fd, &value, sizeof value) != sizeof value) back = -1;
    else if (pread(fd, &back, sizeof back, 0) != sizeof back) back = -2;
    close(fd);
    add(job, back);
}

static void compile(Job *job, int safe) {
    if (is(job, "listing")) write_listing(job, safe);
    if (is(job, "spill")) spill(job);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
