/* Changes the protection of its own globals, which must not hide the stores to them. */
#include "wrap.h"

#include <stdint.h>
#include <sys/mman.h>

static volatile long plain_counter;

static void faulty_emit(struct job *job) {
    mprotect((void *)((uintptr_t)&plain_counter & -4096), 4096, PROT_READ | PROT_WRITE);
    plain_counter++;
    emit(job);
}
