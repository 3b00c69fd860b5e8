/* Logs the use of state that the kernel keeps for the whole process: its timers, limits, signal
 * handlers, children and open files, and the protection of its pages. The loader's list of
 * libraries is treated in the same way.
 *
 * Such state has no address, so three words at the start of the slots stand for it. A call
 * that may change it writes a word, and whatever may depend on it reads that word. Reads cost no
 * schedule unless some compile writes. A call that is not known here counts as a write.
 */
#define _GNU_SOURCE
#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define SYS_GETRANDOM 318
#define SYS_MEMFD_CREATE 319
#define SYS_MEMBARRIER 324
#define SYS_COPY_FILE_RANGE 326

u64 last_remapped;

static bool on_word(u64 pc, u64 address, enum Use use) {
    u64 *word = (u64 *)address;
    *word |= 1ull << 32; /* so large that it is not taken for a count */
    if (!on_access(pc, address, sizeof *word, use, 0)) return false;
    return *word += use != READ, true;
}

bool on_loader_call(u64 pc, enum Use use) { return !current->job || on_word(pc, LOADER_WORD, use); }

/* ---- Pages. Once a compile has changed shared ones, each use of them reads PAGES_WORD. ---- */

bool on_remapped_page(u64 pc, u64 address, enum Use use) {
    return last_remapped = address, on_word(pc, PAGES_WORD, use);
}

static bool is_remapping(void) {
    return cpu.rax == SYS_mprotect || (cpu.rax == SYS_mmap && cpu.r10 & MAP_FIXED) ||
           (cpu.rax == SYS_madvise && (cpu.rdx == MADV_DONTNEED || cpu.rdx == MADV_FREE));
}

static bool on_remapping(u64 pc) {
    if (cpu.rsi > LARGEST_PAINTED || standing_of(cpu.rdi, 1, true) < OWN_PUBLISHED) return true;
    if (span_at(cpu.rdi) && span_at(cpu.rdi)->is_stack) return true; /* a thread is ending */
    paint(cpu.rdi, cpu.rsi, REMAPPED, 0);
    if (!on_remapped_page(pc, cpu.rdi, ATOMIC)) return false;
    u64 kept = cpu.rax == SYS_mprotect ? cpu.rdx : PROT_NONE;
    if (!(kept & PROT_WRITE))
        on_taking_pages(pc, cpu.rdi, cpu.rsi, kept & PROT_READ ? WRITE : READ);
    return true;
}

/* Whether the call takes a free address of the caller's choice. Another compile could take it
 * first, but not here, where each thread maps memory in a slot of its own. */
static bool takes_a_free_address(void) {
    u64 address = cpu.rax == SYS_mmap && cpu.r10 & MAP_FIXED        ? cpu.rdi
                  : cpu.rax == SYS_mremap && cpu.r10 & MREMAP_FIXED ? cpu.r8
                                                                    : 0;
    return address && KERNEL(SYS_msync, address, PAGE, MS_ASYNC) == -ENOMEM;
}

/* ---- Descriptors ---- */

static struct {
    u32 phase;
    u16 job;
    bool is_for_the_process; /* as a file in /proc is, whoever has opened it */
} descriptors[MOST_DESCRIPTORS];

static void note_opened_descriptor(i64 file, bool is_for_the_process) {
    if (file >= 0 && file < MOST_DESCRIPTORS)
        descriptors[file] = (typeof(*descriptors)){phase, current->job, is_for_the_process};
}

static bool is_own_number(u32 file) {
    return file < MOST_DESCRIPTORS && descriptors[file].phase == phase &&
           descriptors[file].job == current->job;
}

bool is_own_descriptor(u32 file) {
    return is_own_number(file) && !descriptors[file].is_for_the_process;
}

/* The standard streams are exempt, since the order of messages does not matter. */
static enum Use use_through(u32 file) {
    return file <= 2 || is_own_descriptor(file) ? READ : ATOMIC;
}

static bool writes_to_proc(u64 path, u64 flags) {
    return flags & (O_WRONLY | O_RDWR) && after((const char *)path, "/proc/") &&
           !after((const char *)path, "/proc/thread-self/") &&
           !after((const char *)path, "/proc/self/task/");
}

static bool copies_a_descriptor(void) {
    if (cpu.rax == SYS_fcntl) return cpu.rsi == F_DUPFD || cpu.rsi == F_DUPFD_CLOEXEC;
    return cpu.rax == SYS_dup || cpu.rax == SYS_dup2 || cpu.rax == SYS_dup3;
}

static bool makes_a_descriptor(void) {
    switch (cpu.rax) {
    case SYS_accept:
    case SYS_accept4:
    case SYS_creat:
    case SYS_epoll_create1:
    case SYS_eventfd2:
    case SYS_socket:
    case SYS_timerfd_create:
    case SYS_MEMFD_CREATE: return true;
    }
    return false;
}

void note_descriptors(i64 result) {
    bool is_pipe = cpu.rax == SYS_pipe || cpu.rax == SYS_pipe2;
    if (failed(result)) return;
    if (cpu.rax == SYS_close && (u32)cpu.rdi < MOST_DESCRIPTORS)
        descriptors[(u32)cpu.rdi].phase = 0;
    if (cpu.rax == SYS_open) note_opened_descriptor(result, writes_to_proc(cpu.rdi, cpu.rsi));
    if (cpu.rax == SYS_openat) note_opened_descriptor(result, writes_to_proc(cpu.rsi, cpu.rdx));
    if (makes_a_descriptor()) note_opened_descriptor(result, false);
    /* A copy shares its offset and its locks with the original, so it is no more private. */
    if (copies_a_descriptor()) note_opened_descriptor(result, use_through((u32)cpu.rdi) != READ);
    for (int n = 0; n < 2 && (is_pipe || cpu.rax == SYS_socketpair); n++)
        note_opened_descriptor(((const int *)(is_pipe ? cpu.rdi : cpu.r10))[n], false);
}

/* ---- What each call does ---- */

// clang-format off
/* These concern only the calling thread, the time, facts that never change, or memory. */
static const u16 independent[] = {
    SYS_futex, SYS_sched_yield, SYS_nanosleep, SYS_clock_nanosleep, SYS_pause, SYS_exit,
    SYS_exit_group, SYS_tgkill, SYS_rt_sigprocmask, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
    SYS_sigaltstack, SYS_set_robust_list, SYS_set_tid_address, SYS_RSEQ, SYS_CLONE3, SYS_arch_prctl,
    SYS_sched_getaffinity, SYS_sched_setaffinity, SYS_sched_getparam, SYS_sched_getscheduler,
    SYS_sched_get_priority_min, SYS_sched_get_priority_max, SYS_getcpu, SYS_clock_gettime,
    SYS_clock_getres, SYS_gettimeofday, SYS_time, SYS_times, SYS_getrusage, SYS_getpid, SYS_gettid,
    SYS_getppid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_uname, SYS_sysinfo,
    SYS_GETRANDOM, SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync,
    SYS_mincore, SYS_mlock, SYS_munlock, SYS_mbind, SYS_get_mempolicy, SYS_MEMBARRIER,
};
/* These change nothing that another compile uses, apart from files, which files.c logs. */
static const u16 reading[] = {
    SYS_fstat, SYS_fstatfs, SYS_pread64, SYS_preadv, SYS_fsync, SYS_fdatasync, SYS_fadvise64,
    SYS_flock, SYS_fcntl, SYS_ioctl, SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6, SYS_getcwd,
    SYS_getrlimit, SYS_getitimer, SYS_getpriority, SYS_getpgid, SYS_getpgrp, SYS_getgroups,
    SYS_dup, SYS_pipe, SYS_pipe2, SYS_socketpair, SYS_fork, SYS_vfork, SYS_kill,
};
/* These change what their first argument is a descriptor for. */
static const u16 through_a_descriptor[] = {
    SYS_read, SYS_readv, SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_lseek, SYS_close,
    SYS_ftruncate, SYS_fallocate, SYS_fchmod, SYS_fchown, SYS_getdents64, SYS_sendfile,
    SYS_COPY_FILE_RANGE, SYS_connect, SYS_bind, SYS_listen, SYS_shutdown, SYS_sendto, SYS_recvfrom,
    SYS_sendmsg, SYS_recvmsg, SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt,
    SYS_epoll_ctl, SYS_epoll_wait, SYS_epoll_pwait, SYS_timerfd_settime,
};
// clang-format on

#define IS_AMONG(calls) is_among(calls, COUNT(calls))
static bool is_among(const u16 *calls, u64 count) {
    while (count--)
        if (calls[count] == cpu.rax) return true;
    return false;
}

static enum Use use_of_the_process(void) {
    if (!current->job || IS_AMONG(independent)) return NONE;
    if (cpu.rax == SYS_close && is_own_number((u32)cpu.rdi)) return READ;
    if (IS_AMONG(through_a_descriptor)) return use_through((u32)cpu.rdi);
    switch (cpu.rax) {
    case SYS_chdir: return ATOMIC;
    case SYS_clone: return cpu.rdi & CLONE_THREAD ? NONE : READ;
    case SYS_prctl: return cpu.rdi == PR_SET_NAME || cpu.rdi == PR_GET_NAME ? NONE : ATOMIC;
    case SYS_prlimit64: return cpu.rdx ? ATOMIC : READ;
    case SYS_rt_sigaction: return cpu.rsi ? ATOMIC : READ;
    case SYS_wait4: return (int)cpu.rdi > 0 ? READ : ATOMIC;
    case SYS_waitid: return cpu.rdi == P_PID ? READ : ATOMIC;
    }
    bool has_a_path = cpu.rax < COUNT(report->file_calls) && report->file_calls[cpu.rax];
    return has_a_path || IS_AMONG(reading) || makes_a_descriptor() ? READ : ATOMIC;
}

bool on_kernel_state(u64 pc) {
    if (current->job && takes_a_free_address()) note_outside(USES_THE_KERNEL);
    if (current->job && is_remapping()) return on_remapping(pc);
    enum Use use = use_of_the_process();
    return use == NONE || on_word(pc, PROCESS_WORD, use);
}

/* Whether a long-lived helper uses a pipe or a socket, as a pool's threads do to wake each other.
 * Such a thread serves one compile at a time. */
static bool is_a_pools_signal(void) {
    struct stat status;
    return !current->gate && current->born_in != phase && IS_AMONG(through_a_descriptor) &&
           !KERNEL(SYS_fstat, cpu.rdi, &status) && !S_ISREG(status.st_mode);
}

/* A call that Python makes cannot be preempted, so a write only counts as unwatched. Python's
 * sensor follows chdir, and only the C library's `system` sets a signal's action off the first
 * thread. */
void note_unseen_call(void) {
    bool is_followed = cpu.rax == SYS_chdir || cpu.rax == SYS_fchdir || cpu.rax == SYS_rt_sigaction;
    if (scratch->caller & FOR_PYTHON && !(is_followed && current->python.pc) &&
        use_of_the_process() == ATOMIC && !is_a_pools_signal())
        note_outside(USES_THE_KERNEL);
}
