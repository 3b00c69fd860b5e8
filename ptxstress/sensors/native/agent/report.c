/* Sets up the report, which is memory shared with the parent. Ends a process that crashes, hangs or
 * cannot be traced, after saving its threads' stacks in the report. */
#define _GNU_SOURCE
#include "agent.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>

#define SA_RESTORER 0x04000000
#define SIGNAL_STACK_BYTES (256 << 10)

struct Action {
    void *handler;
    u64 flags;
    void (*restorer)(void);
    u64 mask;
};

struct Report *report;
static bool is_reporting = true;
static u64 deadline;
static const int our_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGPROF};

void return_from_signal(void);

bool is_ours(u64 signal) {
    for (u64 n = 0; n < COUNT(our_signals); n++)
        if (signal == (u64)our_signals[n]) return is_reporting;
    return false;
}

static void handle_with(void *handler) {
    struct Action action = {handler, SA_SIGINFO | SA_ONSTACK | SA_RESTORER, return_from_signal, -1};
    for (u64 n = 0; n < COUNT(our_signals); n++)
        KERNEL(SYS_rt_sigaction, our_signals[n], &action, 0, 8);
}

/* For a child that the compiler has forked, whose crashes and hangs are not ours to report. */
void stop_reporting(void) {
    is_reporting = is_program = false, deadline = 0;
    handle_with(SIG_DFL);
}

/* Blocks the whole process until the parent answers, and returns the answer. */
char ask_parent(enum Pause pause) {
    char answer = 0;
    report->pause = pause;
    KERNEL(SYS_write, report->bell[1], &answer, 1);
    i64 result;
    while ((result = KERNEL(SYS_read, report->bell[0], &answer, 1)) == -EINTR) {
    }
    if (result != 1) KERNEL(SYS_exit_group, 1);
    return answer;
}

/* Sets the time after which a phase has hung; 0 for no limit. Running is limited in processor time,
 * so that a busy machine does not look like a hang. Waiting is limited in real time, by
 * check_time. */
void limit_time(u64 milliseconds) {
    struct itimerval timer = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}};
    KERNEL(SYS_setitimer, ITIMER_PROF, &timer);
    deadline = milliseconds ? nanoseconds(CLOCK_MONOTONIC) + milliseconds * 1000000 : 0;
}

void check_time(void) {
    if (deadline && nanoseconds(CLOCK_MONOTONIC) > deadline) give_up(HANG);
}

static void save_stack(const struct Thread *thread, const struct Registers *registers) {
    if (report->stack_count == MOST_STACKS) return;
    struct Stack *stack = &report->stacks[report->stack_count++];
    stack->registers = *registers, stack->job = thread->job, stack->held_count = thread->held_count;
    bool is_waiting = thread->state == ON_FUTEX || thread->state == ON_FILE;
    stack->awaited = is_waiting ? location_of(thread->wanted) : 0;
    if (thread->state == POLLING && thread->polled_count)
        stack->awaited = thread->polled[(thread->polled_count - 1) % MOST_POLLED].address;
    for (u64 n = 0; n < thread->held_count; n++)
        stack->held[n] = location_of(thread->held[n] & ~IS_A_SET_UP);
    stack->python_frame_count = python_stack(thread, stack->python_frames, MOST_PYTHON_FRAMES);
    /* The stack pointer may be what is broken, so the kernel does the copying, a page at a time. */
    int pipe[2] = {-1, -1};
    KERNEL(SYS_pipe, pipe);
    for (stack->size = 0; stack->size <= STACK_BYTES - PAGE;) {
        u64 at = registers->rsp + stack->size;
        i64 size = KERNEL(SYS_write, pipe[1], at, PAGE - at % PAGE);
        if (size <= 0) break;
        stack->size += KERNEL(SYS_read, pipe[0], stack->contents + stack->size, size);
    }
}

static bool is_at_work(const struct Thread *thread) {
    return thread->state != UNUSED && (thread->job || (is_program && !is_still_directed()));
}

_Noreturn void give_up(enum Ending ending) {
    static bool is_ending;
    if (is_reporting && !is_ending) {
        is_ending = true, report->ending = ending, report->stack_count = 0;
        report_libraries();
        if (is_at_work(current) || ending == CRASH) save_stack(current, &cpu);
        for (struct Thread *thread = threads; thread < threads + thread_count; thread++)
            if (thread != current && is_at_work(thread) && thread->has_run)
                save_stack(thread, &thread->registers);
        if (ending <= STALL) end_phase();
    }
    if (is_reporting && ending == TOO_BUSY) report->busiest = busiest_code();
    for (;;) KERNEL(SYS_exit_group, 1);
}

static void on_signal(int signal, siginfo_t *info, ucontext_t *context) {
    const greg_t *saved = context->uc_mcontext.gregs;
    u64 pc = pc_of(saved[REG_RIP]);
    if (pc) /* otherwise the signal came during a call-out, and `cpu` is already set */
        cpu = (struct Registers){.r15 = saved[REG_R15],
                                 .r14 = saved[REG_R14],
                                 .r13 = saved[REG_R13],
                                 .r12 = saved[REG_R12],
                                 .rbp = saved[REG_RBP],
                                 .rbx = saved[REG_RBX],
                                 .rsp = saved[REG_RSP],
                                 .rip = pc};
    report->signal = signal;
    if (signal != SIGPROF) give_up(CRASH);
    /* Time is up. If another thread is ready, this one may be in a spin-wait that we cannot see. */
    for (struct Thread *thread = threads; thread < threads + thread_count; thread++)
        if (thread != current && thread->state == READY && thread->has_run) give_up(STALL);
    give_up(HANG);
}

bool start_report(int file) {
    i64 address = KERNEL(SYS_mmap, 0, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED, file);
    stack_t stack = {.ss_sp = reserve(0, SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
    if (failed(address) || failed(KERNEL(SYS_sigaltstack, &stack))) return false;
    report = (struct Report *)address;
    u64 nothing = 0;
    KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, &nothing, 0, 8);
    handle_with(on_signal);
    return true;
}
