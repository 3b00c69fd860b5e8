/* Logs what system calls do to buffers that compiles may share, and their use of the working
 * directory. No inline check sees the kernel's own accesses, as when `read` fills a buffer. */
#include "agent.h"

#include <errno.h>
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
    {SYS_mkdirat, READ, 1, PATH},
    {SYS_unlink, READ, 0, PATH},
    {SYS_unlinkat, READ, 1, PATH},
    {SYS_rename, READ, 0, PATH},
    {SYS_rename, READ, 1, PATH},
    {SYS_renameat, READ, 1, PATH},
    {SYS_renameat, READ, 3, PATH},
};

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
    if (!on_access(pc, cpu.rdi, size, WRITE, IS_FREE)) return false;
    return settle(), on_taking_pages(pc, cpu.rdi + size, cpu.rsi - MIN(size, cpu.rsi), READ), true;
}

bool on_kernel_access(u64 pc) {
    if (flags_at(pc) & UNSEEN ||
        (flags_at(pc) & RUNTIME && (scratch->caller & FOR_PYTHON || current->quiet)))
        return note_unseen_call(), true;
    if (cpu.rax == SYS_munmap) return on_unmapping(pc);
    bool was_preempted = current->was_preempted;
    u64 arguments[] = {cpu.rdi, cpu.rsi, cpu.rdx, cpu.r10, cpu.r8};
    for (const struct Buffer *each = buffers; each < buffers + COUNT(buffers); each++) {
        u64 size = each->size < 0 ? arguments[SIZE_IN(each->size)] : (u64)each->size;
        if (each->call != cpu.rax || (each->size && !size)) continue;
        if (!on_buffer(pc, arguments[each->argument], size, each->use, was_preempted)) return false;
    }
    bool fills = cpu.rax == SYS_readv || cpu.rax == SYS_preadv;
    bool has_parts = fills || cpu.rax == SYS_writev || cpu.rax == SYS_pwritev;
    for (u64 n = 0; has_parts && n < cpu.rdx; n++) {
        struct iovec part = ((const struct iovec *)cpu.rsi)[n];
        enum Use use = fills ? WRITE : READ;
        if (part.iov_len && !on_buffer(pc, (u64)part.iov_base, part.iov_len, use, was_preempted))
            return false;
    }
    current->was_preempted = was_preempted;
    return on_kernel_state(pc) && (current->was_preempted = false, true);
}

/* A relative path reads the working directory, which Python's code may change. */
void note_directory(void) {
    if (!current->python.pc) return;
    u64 arguments[] = {cpu.rdi, cpu.rsi, cpu.rdx, cpu.r10};
    bool reads = cpu.rax == SYS_getcwd;
    for (const struct Buffer *each = buffers; each < buffers + COUNT(buffers); each++) {
        if (each->call != cpu.rax || each->size != PATH) continue;
        const char *path = (const char *)arguments[each->argument];
        reads |= path && *path && *path != '/';
    }
    if (reads) note_process_read("=");
}
