/* Emulates the system calls that start, block or wake threads, or change what is mapped. All
 * threads share one kernel thread, so a blocking call becomes a poll that is retried while the
 * others run. Every other call goes to the kernel unchanged. */
#define _GNU_SOURCE
#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#define SYSCALL_BYTES 2
#define TURN 1000000000ull /* how long a thread keeps its turn while its child sleeps */
#define PIPE_BYTES 4096
#define NEVER (-1ull)
#define AGAIN (-4096) /* in place of a result: the thread makes the same call once more */

bool is_serving; /* the harness is between phases, so its calls may block the whole process */

static i64 as_it_is(void) {
    return marked_call(cpu.rax, cpu.rdi, cpu.rsi, cpu.rdx, cpu.r10, cpu.r8, cpu.r9);
}

static u64 nanoseconds_in(u64 timespec) {
    const struct timespec *time = (const struct timespec *)timespec;
    return time ? MIN((u64)time->tv_sec, 1ull << 32) * 1000000000 + time->tv_nsec : NEVER;
}

/* ---- Waiting ---- */

/* Lets other threads run while this one waits for a file or a child. Returns AGAIN, or 0 on
 * timeout. */
static i64 wait_outside(u64 timeout) {
    u64 now = nanoseconds(CLOCK_MONOTONIC);
    if (!current->file_wait_began)
        current->file_wait_began = current->last_asked = now,
        current->keeps_turn_until = now + TURN;
    current->file.id = 0;
    if (!current->wanted && !serve_children()) return AGAIN;
    if (now - current->file_wait_began >= timeout) return 0;
    wait_as(ON_FILE);
    return AGAIN;
}

static i64 when_ready(short events) {
    struct pollfd file = {(int)cpu.rdi, events, 0};
    bool would_block =
        !KERNEL(SYS_poll, &file, 1, 0) && !(KERNEL(SYS_fcntl, cpu.rdi, F_GETFL) & O_NONBLOCK);
    if (would_block && !is_serving) return wait_outside(NEVER);
    i64 result = as_it_is();
    if (events == POLLOUT) retry_files();
    return result;
}

/* Splits a long write to a pipe, which could block for ever if the keeper has stopped the
 * reader. */
static i64 write_in_parts(void) {
    struct stat status;
    if (!has_children || is_serving || cpu.rdx <= PIPE_BYTES ||
        KERNEL(SYS_fstat, cpu.rdi, &status) || !S_ISFIFO(status.st_mode) ||
        KERNEL(SYS_fcntl, cpu.rdi, F_GETFL) & O_NONBLOCK)
        return when_ready(POLLOUT);
    i64 done = 0;
    for (struct pollfd file = {(int)cpu.rdi, POLLOUT, 0}; current->bytes_written < cpu.rdx;) {
        if (!KERNEL(SYS_poll, &file, 1, 0)) return wait_outside(NEVER);
        u64 at = current->bytes_written;
        if ((done = KERNEL(SYS_write, cpu.rdi, cpu.rsi + at, MIN(PIPE_BYTES, cpu.rdx - at))) < 0)
            break;
        current->bytes_written += done;
    }
    done = (i64)current->bytes_written ?: done, current->bytes_written = 0;
    return retry_files(), done;
}

static i64 wait_for_child(void) {
    siginfo_t own = {0}, *child = (siginfo_t *)cpu.rdx ?: &own;
    i64 result = KERNEL(SYS_waitid, cpu.rdi, cpu.rsi, child, cpu.r10 | WNOHANG, cpu.r8);
    return result || child->si_pid ? result : wait_outside(cpu.r10 & WNOHANG ? 0 : NEVER);
}

static i64 select_files(u64 timeout) {
    /* `select` overwrites its sets, so it is first tried on copies. */
    u8 copies[3][128];
    u64 sets[] = {cpu.rsi, cpu.rdx, cpu.r10}, zero[2] = {0},
        size = ROUND_UP(MIN(cpu.rdi, 1024), 64) / 8;
    for (int n = 0; n < 3; n++)
        sets[n] = sets[n] ? (u64)memcpy(copies[n], (void *)sets[n], size) : 0;
    if (!KERNEL(SYS_select, MIN(cpu.rdi, 1024), sets[0], sets[1], sets[2], zero) &&
        wait_outside(timeout))
        return AGAIN;
    return KERNEL(SYS_select, cpu.rdi, cpu.rsi, cpu.rdx, cpu.r10, zero);
}

static u64 milliseconds(u64 argument) {
    return (int)argument < 0 ? NEVER : (int)argument * 1000000ull;
}

static i64 futex(void) {
    u64 address = cpu.rdi, command = cpu.rsi & FUTEX_CMD_MASK;
    u64 bits = command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET ? (u32)cpu.r9 : NEVER;
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        return wake_futex(address, (u32)cpu.rdx, bits);
    if (command == FUTEX_REQUEUE || command == FUTEX_CMP_REQUEUE)
        return wake_futex(address, NEVER, NEVER);
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) return -ENOSYS;
    if (*(const u32 *)address != (u32)cpu.rdx) return -EAGAIN;
    if (cpu.r10) {
        u64 now = nanoseconds(CLOCK_MONOTONIC), time = nanoseconds_in(cpu.r10);
        int clock = cpu.rsi & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
        u64 origin = command == FUTEX_WAIT ? 0 : nanoseconds(clock) + shift_of(clock);
        if (time <= origin) return note_waiting(A_SLEEP), -ETIMEDOUT;
        current->deadline = now + time - origin;
        if (!(flags_at(address) & PYTHON)) note_timed_wait(); /* GIL waits are always timed */
    }
    if (current->wanted) on_operation(current->wanted_at, current->wanted, BLOCKED, 0);
    if (flags_at(address) & PYTHON) is_gil_wanted = true;
    if (flags_at(address) & PYTHON && current->job) note_wait_for_python();
    current->futex = address, current->bits = bits;
    wait_as(ON_FUTEX);
    return 0;
}

static i64 lock_file(i64 result) {
    return result == -EWOULDBLOCK || result == -EACCES ? wait_outside(NEVER) : result;
}

static i64 lock_range(void) {
    u64 without_waiting = cpu.rsi == F_SETLKW ? F_SETLK : cpu.rsi == F_OFD_SETLKW ? F_OFD_SETLK : 0;
    bool is_a_lock = without_waiting || cpu.rsi == F_SETLK || cpu.rsi == F_OFD_SETLK;
    if (is_a_lock && !current->file_wait_began) retry_files();
    return without_waiting ? lock_file(KERNEL(SYS_fcntl, cpu.rdi, without_waiting, cpu.rdx))
                           : as_it_is();
}

/* The kernel has no folder for a thread of ours, so that of the one real thread stands in. CUDA's
 * driver writes its threads' names there, and does not start if it cannot. */
static i64 open_for_a_thread(const char *path, u64 flags) {
    static char real[256] = "/proc/thread-self";
    u64 id = 0, length = sizeof "/proc/thread-self" - 1;
    if (!(path = after(path, "/proc/"))) return -ENOENT;
    while (*path && *path != '/') path++;
    for (path = after(path, "/task/") ?: ""; *path >= '0' && *path <= '9'; path++)
        id = 10 * id + (*path - '0');
    while (*path && length < sizeof real - 1) real[length++] = *path++;
    real[length] = 0;
    return id < FIRST_ID ? -ENOENT : KERNEL(SYS_open, real, flags);
}

static i64 open_file(u64 path, u64 flags) {
    i64 file = as_it_is();
    if (file == -ENOENT) return open_for_a_thread((const char *)path, flags);
    struct stat status;
    if (flags_at(cpu.rip) & LOADER) note_opened((const char *)path);
    if (flags & (O_WRONLY | O_RDWR | O_CREAT) && !KERNEL(SYS_fstat, file, &status) &&
        S_ISREG(status.st_mode))
        note_outside(WRITES_FILES);
    return file;
}

/* ---- Threads and processes ---- */

static i64 clone_(u64 flags, u64 stack) {
    if (flags & CLONE_THREAD && before_first_thread()) return AGAIN;
    if (flags & CLONE_THREAD)
        return new_thread(flags, stack, (u32 *)cpu.rdx, (u32 *)cpu.r10, cpu.r8);
    has_children = true, scratch->work += WORK_OF_A_WAIT;
    note_process_read(""), note_process_read("="), before_spawning(cpu.rip - SYSCALL_BYTES);
    if (flags & CLONE_VM) {
        static struct {
            u8 stack[65536];
            struct Registers registers;
        } child; /* `spawn` points rsp at `registers`, so a signal frame needs room below */
        child.registers = cpu, child.registers.rax = 0, child.registers.rsp = stack ?: cpu.rsp;
        i64 result = spawn(flags | CLONE_VFORK, 0, cpu.rdx, cpu.r10, &child.registers);
        return after_spawning(), result;
    }
    i64 result = KERNEL(SYS_clone, flags, 0, cpu.rdx, cpu.r10, cpu.r8);
    if (result) return after_spawning(), result;
    stop_logging(), stop_reporting(), keep_only_this_thread(), forget_translations();
    cpu.rsp = stack ?: cpu.rsp;
    return 0;
}

/* The mask is recorded but never applied, since the agent's own signals must always arrive. */
static i64 set_signal_mask(void) {
    u64 before = current->signal_mask;
    if (cpu.rsi) {
        u64 set = *(const u64 *)cpu.rsi;
        current->signal_mask = cpu.rdi == SIG_BLOCK     ? before | set
                               : cpu.rdi == SIG_UNBLOCK ? before & ~set
                                                        : set;
    }
    if (cpu.rdx) *(u64 *)cpu.rdx = before;
    return 0;
}

static i64 doze_for(i64 length) {
    scratch->work += WORK_OF_A_WAIT;
    return note_sleep(length > 0 ? length : 0), 0;
}

static i64 answer(void) {
    switch (cpu.rax) {
    case SYS_futex: return futex();
    case SYS_nanosleep: return doze_for(nanoseconds_in(cpu.rdi));
    case SYS_clock_nanosleep:
        return doze_for(nanoseconds_in(cpu.rdx) -
                        (cpu.rsi & TIMER_ABSTIME ? nanoseconds(cpu.rdi) + shift_of(cpu.rdi) : 0));
    case SYS_timerfd_settime: return set_timer();
    case SYS_stat:
    case SYS_lstat:
    case SYS_fstat:
    case SYS_newfstatat:
    case SYS_statx: return as_it_is() ?: (shift_file_dates(cpu.rax), 0);
    case SYS_sched_yield: return note_waiting(A_SLEEP), 0;
    case SYS_pause:
    case SYS_rt_sigsuspend: return wait_as(FOR_EVER), AGAIN;
    case SYS_rt_sigtimedwait:
        return cpu.rdx ? (note_waiting(A_SLEEP), -EAGAIN) : (wait_as(FOR_EVER), AGAIN);
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4: return when_ready(POLLIN);
    case SYS_recvfrom: return cpu.r10 & 0x40 /* MSG_DONTWAIT */ ? as_it_is() : when_ready(POLLIN);
    case SYS_recvmsg: return cpu.rdx & 0x40 ? as_it_is() : when_ready(POLLIN);
    case SYS_write: return write_in_parts();
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg: return when_ready(POLLOUT);
    case SYS_close: return note_unlocked(cpu.rdi), retry_files(), as_it_is();
    case SYS_poll:
        return KERNEL(SYS_poll, cpu.rdi, cpu.rsi, 0) ?: wait_outside(milliseconds(cpu.rdx));
    case SYS_ppoll:
        return KERNEL(SYS_poll, cpu.rdi, cpu.rsi, 0) ?: wait_outside(nanoseconds_in(cpu.rdx));
    case SYS_select: { /* its timeval has microseconds where a timespec has nanoseconds */
        const struct timespec *time = (const struct timespec *)cpu.r8;
        return select_files(nanoseconds_in(cpu.r8) + (time ? 999 * time->tv_nsec : 0));
    }
    case SYS_pselect6: return select_files(nanoseconds_in(cpu.r8));
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return KERNEL(SYS_epoll_wait, cpu.rdi, cpu.rsi, cpu.rdx, 0)
                   ?: wait_outside(milliseconds(cpu.r10));
    case SYS_wait4:
        return KERNEL(SYS_wait4, cpu.rdi, cpu.rsi, cpu.rdx | WNOHANG, cpu.r10)
                   ?: wait_outside(cpu.rdx & WNOHANG ? 0 : NEVER);
    case SYS_waitid: return wait_for_child();
    case SYS_flock: {
        i64 result = try_flock(cpu.rdi, cpu.rsi);
        if (!result) retry_files();
        return cpu.rsi & LOCK_NB ? result : lock_file(result);
    }
    case SYS_fcntl: return lock_range();

    case SYS_clone: return clone_(cpu.rdi, cpu.rsi);
    case SYS_fork: return clone_(SIGCHLD, 0);
    case SYS_vfork: return clone_(CLONE_VM | SIGCHLD, 0);
    case SYS_CLONE3: return -ENOSYS; /* the C library then uses clone */
    case SYS_exit:
        if (current != threads || is_program) return end_thread(), 0;
        __attribute__((fallthrough));
    case SYS_exit_group: return before_exit(), KERNEL(SYS_exit_group, cpu.rdi);
    case SYS_gettid: return current->id;
    case SYS_RSEQ:
    case SYS_set_robust_list:
    case SYS_sigaltstack: return 0;
    case SYS_rt_sigprocmask: return set_signal_mask();
    case SYS_rt_sigaction:
        if (!is_ours(cpu.rdi)) return as_it_is();
        return cpu.rdx ? (memset((void *)cpu.rdx, 0, 32), 0) : 0;
    case SYS_tgkill:
        return cpu.rdi == (u64)KERNEL(SYS_getpid) ? KERNEL(SYS_kill, cpu.rdi, cpu.rdx) : as_it_is();
    case SYS_sched_getaffinity: return tell_cores(cpu.rsi, (void *)cpu.rdx);
    case SYS_sched_getparam:
    case SYS_sched_getscheduler: return KERNEL(cpu.rax, 0, cpu.rsi, cpu.rdx);
    case SYS_sched_setaffinity: return 0;

    case SYS_mmap: return map_memory(cpu.rdi, cpu.rsi, cpu.rdx, cpu.r10, cpu.r8, cpu.r9);
    case SYS_mprotect: return as_it_is() ?: (note_protection(cpu.rdi, cpu.rsi, cpu.rdx), 0);
    case SYS_munmap: return as_it_is() ?: (note_protection(cpu.rdi, cpu.rsi, PROT_NONE), 0);
    case SYS_openat: return open_file(cpu.rsi, cpu.rdx);
    case SYS_open: return open_file(cpu.rdi, cpu.rsi);
    case SYS_creat: return open_file(cpu.rdi, O_CREAT);
    case SYS_rename:
    case SYS_renameat:
    case SYS_unlink:
    case SYS_unlinkat:
    case SYS_mkdir:
    case SYS_mkdirat:
    case SYS_link:
    case SYS_linkat:
    case SYS_symlink:
    case SYS_symlinkat:
    case SYS_renameat2:
    case SYS_rmdir:
    case SYS_truncate: note_outside(WRITES_FILES);
    }
    return as_it_is();
}

void on_system_call(u64 pc) {
    fence_by_system_call();
    if (cpu.rax == REQUEST) return on_request(pc);
    if (!current->file_wait_began && !current->resumes_at.id && !on_kernel_access(pc)) return;
    bool is_the_agents = (flags_at(pc) & (UNSEEN | PYTHON | LOADER)) == UNSEEN;
    if (!is_the_agents) note_escape();
    if (cpu.rax != SYS_futex) on_first_threads_signal();
    note_directory();
    if (!before_file_call(pc)) return;
    cpu.rip = pc + SYSCALL_BYTES;
    i64 result = answer();
    current->file.id = 0;
    if (result == AGAIN) cpu.rip = pc;
    else note_descriptors(result), cpu.rax = result, current->file_wait_began = 0;
}
