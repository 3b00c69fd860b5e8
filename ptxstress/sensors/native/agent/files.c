/* Logs what compiles and their child processes do to files, and preempts them there.
 *
 * Only the keeper (../../files/) knows the paths and the contents. So the agent marks a system
 * call, and the keeper writes a description of it into the report. The agent does not trace
 * children. The keeper stops a child at each file call, until the thread that waits for that child
 * lets the call go ahead and logs it as its own.
 */
#define _GNU_SOURCE
#include "agent.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#define MARK 0x46494c45
#define QUIET_MARK (MARK + 1) /* for a call that is not to be described */
#define KEEPER 0x50545846
#define FRAMES_TOLD_APART 6

enum KeeperRequest { NEXT_OF_CHILD = 3, STEP_CHILD, FREE_CHILDREN };
enum ChildAnswer { CHILD_SLEEPS, CHILD_RUNS, CHILD_IS_LOCKED_OUT, FIRST_CALL };

static struct FilePoint spawned_at[JOBS];
static u64 lock_on[MOST_DESCRIPTORS];
static u8 range_on[MOST_DESCRIPTORS]; /* the strongest Use of a lock that `fcntl` has asked for */

static bool are_watched(void) { return report->has_keeper && are_files_watched(); }

/* Identifies the place of a file call. Many uses of files go through one helper function, so the id
 * includes the innermost Python frames. */
static struct FilePoint point_here(u64 pc) {
    struct FilePoint point = {.pc = pc, .caller = caller_pc()};
    if (scratch->caller & FOR_PYTHON && current->python.pc)
        point.pc = current->python.pc, point.caller = current->python.caller;
    else point.id = point.caller % PAGE; /* the same wherever the library is loaded */
    point.id = mix(point.id, python_stack_hash(FRAMES_TOLD_APART));
    return point;
}

/* Begins a file call at `point`. Returns false if the thread is preempted, and must retry later. */
static bool reach(struct FilePoint point, u64 call) {
    point.id = IN_PYTHON | mix(point.id, call) % IN_PYTHON;
    if (current->resumes_at.id == point.id) point = current->resumes_at;
    current->file = point, current->resumes_at.id = 0;
    if (point.hit || !is_file_step_due()) return true;
    current->resumes_at = current->file;
    take_file_step();
    return current->file.id = 0, false;
}

static void log_description(void) {
    current->file.operation = (u32)report->file_call.operation;
    for (u64 n = 0; n < report->file_call.count; n++) on_file(&report->file_call.accesses[n]);
}

static u8 kind_of_call(u64 number) {
    return report->has_keeper && number < COUNT(report->file_calls) ? report->file_calls[number]
                                                                    : 0;
}

/* Makes a system call with a mark as its sixth argument. MARK asks the keeper to describe the call.
 * Either mark says that the keeper need not restore arguments that it rewrites, which saves a
 * stop. */
i64 marked_call(u64 number, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f) {
    if (current->file.id)
        report->file_call.count = 0, report->file_call.sixth_argument = f, f = MARK;
    else if (kind_of_call(number) == TAKES_A_PATH) f = QUIET_MARK;
    register u64 r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number), "+D"(a), "+S"(b), "+d"(c), "+r"(r10), "+r"(r8), "+r"(r9)
                     :
                     : "rcx", "r11", "memory");
    if (current->file.id) log_description();
    return (i64)number;
}

static bool is_a_file(u64 descriptor) {
    struct stat status;
    return !KERNEL(SYS_fstat, descriptor, &status) &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static bool holds_a_lock(u64 descriptor) {
    return (u32)descriptor < MOST_DESCRIPTORS && lock_on[(u32)descriptor];
}

static bool is_about_a_range(void) {
    if ((u32)cpu.rdi >= MOST_DESCRIPTORS) return false;
    if (cpu.rax == SYS_close) return range_on[(u32)cpu.rdi];
    u32 command = (u32)cpu.rsi;
    bool locks = IN(command, F_GETLK, F_SETLKW) || IN(command, F_OFD_GETLK, F_OFD_SETLKW);
    return cpu.rax == SYS_fcntl && locks && is_a_file(cpu.rdi);
}

/* Another compile may find a lock of `fcntl` taken. So taking or freeing a write lock counts as a
 * change of the file, and any other use as a look at it. Closing the file frees its locks. A
 * harmless call tells the keeper which of the two it is. */
static void note_range(void) {
    u8 *held = &range_on[(u32)cpu.rdi];
    bool closes = cpu.rax == SYS_close, asks = cpu.rsi == F_GETLK || cpu.rsi == F_OFD_GETLK;
    bool excludes = !closes && !asks && ((const struct flock *)cpu.rdx)->l_type == F_WRLCK;
    *held = MAX(*held, excludes ? WRITE : READ);
    marked_call(SYS_fcntl, cpu.rdi, *held == WRITE ? F_GETFD : F_GETFL, 0, 0, 0, 0);
    if (closes) *held = NONE;
}

static bool is_a_file_call(void) {
    if (is_about_a_range()) return true;
    if (cpu.rax == SYS_mmap) return !(cpu.r10 & MAP_ANONYMOUS) && is_a_file(cpu.r8);
    if (cpu.rax == SYS_close) return holds_a_lock(cpu.rdi);
    if (cpu.rax == SYS_lseek && cpu.rdx <= SEEK_CUR) return false;
    if (cpu.rax == SYS_splice && is_a_file(cpu.rdx)) return true;
    u8 takes = kind_of_call(cpu.rax);
    return takes == TAKES_A_PATH || (takes == TAKES_A_DESCRIPTOR && is_a_file(cpu.rdi));
}

bool before_file_call(u64 pc) {
    if (!are_watched() || !is_a_file_call()) return true;
    if (current->file_wait_began) return current->file = current->waits_at, true;
    if (!reach(point_here(pc), cpu.rax)) return false;
    current->waits_at = current->file;
    if (is_about_a_range()) note_range();
    if (cpu.rax != SYS_mmap) return true;
    struct stat status;
    marked_call(SYS_fstat, cpu.r8, (u64)&status, 0, 0, 0, 0); /* mmap has no room for a mark */
    if (cpu.r10 & MAP_SHARED && cpu.rdx & PROT_WRITE) note_outside(USES_THE_KERNEL);
    return true;
}

/* The process and its keeper take turns, which is three times as fast on one core as on two. So
 * both are pinned to one core. The compiler is still told of all cores, since it may size a pool by
 * them. */
static u64 cores[16], cores_size;

void share_a_core(void) {
    if (!report->has_keeper || report->core >= 64 * COUNT(cores)) return;
    i64 size = KERNEL(SYS_sched_getaffinity, 0, sizeof cores, cores);
    u64 one[COUNT(cores)] = {0};
    one[report->core / 64] = 1ull << report->core % 64;
    if (!failed(size)) cores_size = size, KERNEL(SYS_sched_setaffinity, 0, sizeof one, one);
}

i64 tell_cores(u64 size, void *mask) {
    i64 result = KERNEL(SYS_sched_getaffinity, 0, size, mask);
    if (!failed(result)) memcpy(mask, cores, MIN((u64)result, cores_size));
    return result;
}

/* ---- File locks. Only `flock` on a descriptor that the compile opened is sure to exclude others,
 * so only that is logged as a lock. Under any other, every conflict is tried, and a schedule may
 * block. */

void note_unlocked(u64 descriptor) {
    if (!holds_a_lock(descriptor)) return;
    on_operation(current->file.pc, lock_on[(u32)descriptor], RELEASE, 0);
    lock_on[(u32)descriptor] = 0;
}

/* A `flock` that never blocks. If the caller has to wait, this sets `current->wanted` to the
 * lock. */
i64 try_flock(u64 descriptor, u64 operation) {
    i64 result = marked_call(SYS_flock, descriptor, operation | LOCK_NB, 0, 0, 0, 0);
    u64 lock = current->file.id && report->file_call.lock
                   ? file_cell(report->file_call.lock, report->file_call.lock_state)
                   : 0;
    bool is_try = operation & LOCK_NB;
    note_unlocked(descriptor);
    current->wanted = 0;
    if (!lock || operation & LOCK_UN || !is_own_descriptor((u32)descriptor)) return result;
    if (!result) {
        lock_on[(u32)descriptor] = lock;
        on_operation(current->file.pc, lock, operation & LOCK_SH ? SHARE : ACQUIRE,
                     is_try * IS_TRY);
    } else if (result == -EWOULDBLOCK) {
        if (!current->file_wait_began)
            on_operation(current->file.pc, lock, is_try ? TRY_FAILED : BLOCKED, is_try * IS_TRY);
        current->wanted = is_try ? 0 : lock;
    }
    return result;
}

/* ---- Child processes ---- */

void before_spawning(u64 pc) {
    u16 job = are_watched() ? current->job : 0;
    spawned_at[job] = point_here(pc), report->file_call.spawning_job = job;
    if (!job) note_outside(STARTS_PROCESSES);
}

void after_spawning(void) { report->file_call.spawning_job = 0; }

/* Called while a thread waits: runs and logs the file calls at which its job's children are
 * stopped. Returns false if the schedule preempts the thread at one of them. */
bool serve_children(void) {
    if (!has_children || !are_watched() || !current->job) return true;
    i64 answer;
    while ((answer = KERNEL(KEEPER, NEXT_OF_CHILD, current->job)) >= FIRST_CALL) {
        if (!reach(spawned_at[current->job], answer)) return false;
        KERNEL(KEEPER, STEP_CHILD, current->job);
        log_description();
        current->file.id = 0;
    }
    u64 now = nanoseconds(CLOCK_MONOTONIC);
    if (answer == CHILD_RUNS) current->keeps_turn_until += now - current->last_asked;
    if (answer == CHILD_IS_LOCKED_OUT) current->keeps_turn_until = 0;
    current->last_asked = now;
    return true;
}

/* Lets stopped children make their calls unlogged, except for the jobs whose bits are set in
 * `served_jobs`. With `is_for_good`, the keeper also stops watching every child that is alive. */
void free_children(u64 served_jobs, bool is_for_good) {
    if (has_children && report->has_keeper &&
        KERNEL(KEEPER, FREE_CHILDREN, served_jobs, is_for_good) > 0)
        report->outside |= STARTS_PROCESSES;
}
