/* Logs what system calls do to state that compiles may share: buffers, mappings, open files and the
 * working directory. No inline check sees the kernel's own accesses, as when `read` fills a buffer.
 */
#define _GNU_SOURCE
#include "agent.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define SYS_STATX 332
#define PATH 0 /* as a size: up to the end of the string */
#define SIZE_IN(argument) (-1 - (argument))

/* The kernel's accesses to a buffer or a path count as the caller's. Arguments count from 0. */
static const struct Buffer {
    u16 call;
    u8 use, argument;
    int size;
} buffers[] = {
    {SYS_read, WRITE, 1, SIZE_IN(2)},
    {SYS_pread64, WRITE, 1, SIZE_IN(2)},
    {SYS_write, READ, 1, SIZE_IN(2)},
    {SYS_pwrite64, READ, 1, SIZE_IN(2)},
    {SYS_recvfrom, WRITE, 1, SIZE_IN(2)},
    {SYS_sendto, READ, 1, SIZE_IN(2)},
    {SYS_getdents64, WRITE, 1, SIZE_IN(2)},
    {SYS_getrandom, WRITE, 0, SIZE_IN(1)},
    {SYS_getcwd, WRITE, 0, SIZE_IN(1)},
    {SYS_fstat, WRITE, 1, sizeof(struct stat)},
    {SYS_stat, READ, 0, PATH},
    {SYS_stat, WRITE, 1, sizeof(struct stat)},
    {SYS_lstat, READ, 0, PATH},
    {SYS_lstat, WRITE, 1, sizeof(struct stat)},
    {SYS_newfstatat, READ, 1, PATH},
    {SYS_newfstatat, WRITE, 2, sizeof(struct stat)},
    {SYS_STATX, READ, 1, PATH},
    {SYS_STATX, WRITE, 4, 256},
    {SYS_readlink, READ, 0, PATH},
    {SYS_readlink, WRITE, 1, SIZE_IN(2)},
    {SYS_readlinkat, READ, 1, PATH},
    {SYS_readlinkat, WRITE, 2, SIZE_IN(3)},
    {SYS_pipe, WRITE, 0, 8},
    {SYS_pipe2, WRITE, 0, 8},
    {SYS_socketpair, WRITE, 3, 8},
    {SYS_wait4, WRITE, 1, 4},
    {SYS_uname, WRITE, 0, 390},
    {SYS_getrusage, WRITE, 1, 144},
    {SYS_clock_gettime, WRITE, 1, 16},
    {SYS_openat, READ, 1, PATH},
    {SYS_open, READ, 0, PATH},
    {SYS_access, READ, 0, PATH},
    {SYS_faccessat, READ, 1, PATH},
    {SYS_mkdir, READ, 0, PATH},
    {SYS_unlink, READ, 0, PATH},
    {SYS_rename, READ, 0, PATH},
    {SYS_rename, READ, 1, PATH},
};

static u32 opened_in[MOST_DESCRIPTORS]; /* the phase */
static u16 opened_by[MOST_DESCRIPTORS]; /* the job */

static u64 string_size(u64 address) {
    u64 size = 0;
    while (((const char *)address)[size++]) {
    }
    return size;
}

/* A call may have several buffers. Once it has been preempted at one, none may preempt it again. */
static bool on_buffer(u64 pc, u64 address, u64 size, enum Use use, bool was_preempted) {
    current->was_preempted = was_preempted;
    return !address || on_access(pc, address, size ?: string_size(address), use, 0);
}

/* Logs munmap as a write, since it conflicts with any other use of the memory. Logging reads the
 * old values, so this covers only the leading readable pages, up to one granule. */
static bool on_unmapping(u64 pc) {
    u64 size = 0;
    while (size < MIN(cpu.rsi, GRANULE) && KERNEL(SYS_access, cpu.rdi + size, 0) != -EFAULT)
        size += PAGE;
    return on_access(pc, cpu.rdi, size, WRITE, IS_FREE) && (settle(), true);
}

/* Whether a page may be used is state too, as when one compile opens the pages of a shared arena
 * for all. The first word of the slots, which nothing else uses, stands for that state. A system
 * call that changes shared pages writes the word, and from then on each access to them reads it. */
u64 last_remapped;

bool on_remapped_page(u64 pc, u64 address, enum Use use) {
    u64 *word = (u64 *)slots;
    bool was_preempted = current->was_preempted;
    *word |= 1ull << 32, last_remapped = address; /* so large that it is not taken for a count */
    if (!on_access(pc, slots, sizeof *word, use, 0)) return false;
    *word += use != READ, current->was_preempted = was_preempted && use == READ;
    return true;
}

static bool is_remapping(void) {
    return cpu.rax == SYS_mprotect || (cpu.rax == SYS_mmap && cpu.r10 & MAP_FIXED) ||
           (cpu.rax == SYS_madvise && (cpu.rdx == MADV_DONTNEED || cpu.rdx == MADV_FREE));
}

static bool on_remapping(u64 pc) {
    if (!current->job || cpu.rsi > LARGEST_PAINTED || standing_of(cpu.rdi, 1, true) < OWN_PUBLISHED)
        return true;
    if (span_at(cpu.rdi) && span_at(cpu.rdi)->is_stack) return true; /* a thread is ending */
    paint(cpu.rdi, cpu.rsi, REMAPPED, 0);
    return on_remapped_page(pc, cpu.rdi, ATOMIC);
}

bool on_kernel_access(u64 pc) {
    if (flags_at(pc) & UNSEEN ||
        (flags_at(pc) & RUNTIME && (scratch->caller & FOR_PYTHON || current->quiet)))
        return true;
    if (cpu.rax == SYS_munmap) return on_unmapping(pc);
    if (is_remapping()) return on_remapping(pc);
    bool was_preempted = current->was_preempted;
    u64 arguments[] = {cpu.rdi, cpu.rsi, cpu.rdx, cpu.r10, cpu.r8};
    for (const struct Buffer *each = buffers; each < buffers + COUNT(buffers); each++) {
        u64 size = each->size < 0 ? arguments[SIZE_IN(each->size)] : (u64)each->size;
        if (each->call != cpu.rax || (each->size && !size)) continue;
        if (!on_buffer(pc, arguments[each->argument], size, each->use, was_preempted)) return false;
    }
    for (u64 n = 0; (cpu.rax == SYS_readv || cpu.rax == SYS_writev) && n < cpu.rdx; n++) {
        struct iovec part = ((const struct iovec *)cpu.rsi)[n];
        enum Use use = cpu.rax == SYS_readv ? WRITE : READ;
        if (part.iov_len && !on_buffer(pc, (u64)part.iov_base, part.iov_len, use, was_preempted))
            return false;
    }
    return true;
}

void note_new_descriptor(i64 file) {
    if (file >= 0 && file < MOST_DESCRIPTORS)
        opened_in[file] = phase, opened_by[file] = current->job;
}

bool is_own_descriptor(u32 file) {
    return file < MOST_DESCRIPTORS && opened_in[file] == phase && opened_by[file] == current->job;
}

/* Whether this is a regular file opened before the phase, whose offset all threads share. The
 * standard streams are exempt, since the order of messages does not matter. */
static bool is_an_older_file(u32 file) {
    struct stat status;
    return file > 2 && (file >= MOST_DESCRIPTORS || opened_in[file] != phase) &&
           !KERNEL(SYS_fstat, file, &status) && S_ISREG(status.st_mode);
}

void note_descriptors(void) {
    switch (cpu.rax) {
    case SYS_read:
    case SYS_readv:
    case SYS_write:
    case SYS_writev:
    case SYS_lseek:
    case SYS_pwrite64:
    case SYS_ftruncate:
        if (!current->job || !is_an_older_file((u32)cpu.rdi)) return;
        __attribute__((fallthrough));
    case SYS_dup2:
    case SYS_dup3:
    case SYS_umask: return note_outside(SHARES_DESCRIPTORS);
    case SYS_chdir:
    case SYS_fchdir:
        if (!current->python.pc || !(scratch->caller & FOR_PYTHON))
            note_outside(SHARES_DESCRIPTORS);
    }
}

/* A relative path reads the working directory, which Python's code may change. */
void note_directory(void) {
    if (!current->python.pc) return;
    u64 arguments[] = {cpu.rdi, cpu.rsi};
    bool reads = cpu.rax == SYS_getcwd;
    for (const struct Buffer *each = buffers; each < buffers + COUNT(buffers); each++) {
        if (each->call != cpu.rax || each->size != PATH) continue;
        const char *path = (const char *)arguments[each->argument];
        reads |= path && *path && *path != '/';
    }
    if (reads) note_process_read("=");
}
