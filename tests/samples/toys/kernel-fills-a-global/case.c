// Fault: stat fills a static structure, of which the compile then reads a field.
// Truth: wrong output, one preemption, two modes. Only the kernel ever writes the variable.
// Twin: the structure is on the stack. Its first compile also unmaps memory that cannot be read.
#define _GNU_SOURCE
#include <sys/mman.h>
#include <sys/stat.h>

#include "../toy.h"

static void *reserved;
__attribute__((constructor)) static void set_up(void) {
    reserved = mmap(0, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void lower(Job *job, struct stat *into) {
    stat(is(job, "fast") ? "/" : "/dev/null", into);
    add(job, S_ISDIR(into->st_mode));
}
static struct stat status;
static void compile_faulty(Job *job) { lower(job, &status); }
static void compile_fixed(Job *job) {
    void *unused = __atomic_exchange_n(&reserved, 0, __ATOMIC_SEQ_CST);
    if (unused) munmap(unused, 1 << 20);
    lower(job, &(struct stat){0});
}

EXPORT_BOTH
