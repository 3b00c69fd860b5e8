/* Fault: compiles seek and then read in one open archive, whose offset they share.
 * Interleaving: A seeks, B seeks and reads, and A reads from the wrong place.
 * State: the offset of the open file is at fault.
 * Twin: pread takes the offset as an argument. */
#define _GNU_SOURCE
#include "../toy.h"
#include <sys/mman.h>
#include <unistd.h>

static int archive;

__attribute__((constructor)) static void open_archive(void) {
    archive = memfd_create("archive", MFD_CLOEXEC);
    if (write(archive, "0123456789", 10) < 0) archive = -1;
}

static void compile(Job *job, int safe) {
    char member = 0;
    if (!safe) lseek(archive, job->steps, SEEK_SET);
    add(job, safe ? pread(archive, &member, 1, job->steps) : read(archive, &member, 1));
    add(job, member);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
