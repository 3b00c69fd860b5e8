/* The agent's entry points. Every call-out from translated code arrives at on_call_out. The
 * stand-ins and the harness make requests, which are system calls with the number REQUEST. */
#include "agent.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DIRECTION_FLAG 0x400
#define POSITIONS_KEPT 64

/* Runs natively, before ptxstress_enter. Returns 0, or a key of _REFUSALS in ../agent.py. */
EXPORT int ptxstress_start(int report_file) {
    if (!start_memory() || !start_log() || !start_threads()) return 1;
    if (!start_translating()) return 2;
    start_clocks();
    return start_report(report_file) ? (share_a_core(), 0) : 3;
}

EXPORT i64 ptxstress_request(u64 request, u64 a, u64 b, u64 c, u64 d) {
    return KERNEL(REQUEST, request, a, b, c, d);
}

EXPORT struct Report *ptxstress_report(void) { return report; }

EXPORT void ptxstress_leave_unwatched(const char *path) { leave_unwatched(path); }

/* These two also work before the agent is entered. */
EXPORT void ptxstress_paint(u64 start, u64 size, u8 set, u8 clear) {
    paint(start, size, set, clear);
}
EXPORT void ptxstress_redirect(u64 number, u64 pc) { redirect_to_stand_in(number, pc); }

/* Forks the process with all its threads. Returns IS_THE_COPY in the copy. The original waits for
 * the copy to end, and returns its wait status. */
i64 snapshot(void) {
    i64 positions[POSITIONS_KEPT]; /* the copy shares our file offsets, so we restore them */
    for (int file = 3; file < POSITIONS_KEPT; file++)
        positions[file] = KERNEL(SYS_lseek, file, 0, SEEK_CUR);
    share_cache();
    i64 child = KERNEL(SYS_fork);
    if (child <= 0) return child ?: IS_THE_COPY;
    int status = 0;
    while (KERNEL(SYS_wait4, child, &status) == -EINTR) {
    }
    for (int file = 3; file < POSITIONS_KEPT; file++)
        if (positions[file] >= 0) KERNEL(SYS_lseek, file, positions[file], SEEK_SET);
    return status;
}

static i64 run_phase(const struct Plan *plan, const int *gates, u64 count) {
    report->ending = RUNNING;
    begin_phase(plan);
    limit_time(plan->milliseconds);
    is_serving = false;
    open_gates(gates, count, true);
    wait_as(AT_GATE);
    return 0;
}

static void await_job(int gate) {
    if (!reach_gate(gate)) return;
    limit_time(0), end_phase(), report_libraries();
    is_serving = true;
}

static bool is_a_wait(enum Kind kind) {
    return kind == ACQUIRE || kind == SHARE || kind == ONCE_BEGIN;
}

void on_request(u64 pc) {
    u64 a = cpu.rsi, b = cpu.rdx, c = cpu.r10, d = cpu.r8;
    i64 result = 0;
    switch ((enum Request)cpu.rdi) {
    case FORGET: forget_translations(); break;
    case SNAPSHOT: result = snapshot(); break;
    case SERVE: is_serving = a, report_libraries(); break;
    case RUN_PHASE: result = run_phase((const struct Plan *)a, (const int *)b, c); break;
    case AWAIT_JOB: await_job((int)a); break;
    case END_JOB: on_job_end(); break;
    case BEFORE_OPERATION:
        if (!before_operation(a, b, c)) return;
        current->wanted = is_a_wait(c) ? b : 0, current->wanted_at = a;
        break;
    case OPERATION:
        current->wanted = 0;
        if (c) on_operation(a, b, c, (u8)d);
        break;
    case BEFORE_STORE:
        if (!current->quiet && !on_access(c, a, b, WRITE, (u8)d)) return;
        break;
    case BEFORE_LOADER_CALL:
        if (!on_loader_call(a, b)) return;
        break;
    default: result = on_python_request(cpu.rdi, a, b, c, d);
    }
    cpu.rax = result, cpu.rip = pc + 2;
}

/* How many elements a repeated `cmps` or `scas` reads. The prefix F2 stops it at a match. */
static u64 elements_compared(const struct Site *site) {
    const u8 *prefix = (const u8 *)site->pc;
    while ((*prefix & 0xfe) != 0xf2) prefix++;
    i64 step = cpu.flags & DIRECTION_FLAG ? -site->width : site->width;
    for (u64 n = 0; n < cpu.rcx; n++) {
        u64 one = 0, other = 0;
        memcpy(&one, site->opcode >= 0xae ? &cpu.rax : (void *)(cpu.rsi + n * step), site->width);
        memcpy(&other, (void *)(cpu.rdi + n * step), site->width);
        if ((one == other) == (*prefix == 0xf2)) return n + 1;
    }
    return cpu.rcx;
}

static bool on_string(const struct Site *site) {
    u8 operation = site->opcode & 0xfe;
    bool compares = operation == 0xa6 || operation == 0xae,
         reads = operation <= 0xa6 || operation == 0xac;
    u64 count = !site->is_repeated ? 1 : compares ? elements_compared(site) : cpu.rcx;
    u64 size = site->width * count, back = cpu.flags & DIRECTION_FLAG ? size - site->width : 0;
    if (compares && !count) return true;
    /* `movs` and `cmps` make two accesses. After a preemption, neither may preempt again. */
    bool was_preempted = current->was_preempted;
    if (reads && !on_access(site->pc, cpu.rsi - back, size, READ, 0)) return false;
    current->was_preempted = was_preempted;
    return operation == 0xac ||
           on_access(site->pc, cpu.rdi - back, size, compares ? READ : WRITE, 0);
}

/* Running code on a REMAPPED page depends on its protection, which its translation does not. A
 * thread that resumes at an access also comes through here, and stays marked as preempted. */
static bool on_fetch(u64 pc) {
    if (current->was_preempted && !current->was_fetching) return true;
    if ((current->was_fetching = !on_remapped_page(pc, pc, READ))) return false;
    if (flags_at(pc) & UNRUNNABLE) KERNEL(SYS_kill, KERNEL(SYS_getpid), SIGSEGV);
    return true;
}

/* `bt` and its like take a bit's number from a register, and it may lie beyond their operand. */
static i64 offset_of_the_bit(const struct Site *site) {
    const u64 registers[] = {cpu.rax, cpu.rcx, cpu.rdx, cpu.rbx, cpu.rsp, cpu.rbp,
                             cpu.rsi, cpu.rdi, cpu.r8,  cpu.r9,  cpu.r10, cpu.r11,
                             cpu.r12, cpu.r13, cpu.r14, cpu.r15};
    int unused = 64 - 8 * site->width;
    return (i64)(registers[site->bit_register - 1] << unused) >> (unused + 3) & -(i64)site->width;
}

/* Returns the address in the cache at which to go on. */
u64 on_call_out(void) {
    const struct Site *site = &sites[scratch->site];
    if (site->kind == AT_EXIT) return cpu.rip = site->pc & ~FOR_A_CALL, link_exit(site);
    if (site->kind == AT_LOOKUP) {
        cpu.rip = cpu.rax, cpu.rax = scratch->rax, cpu.rcx = scratch->rcx;
        return link_lookup(cpu.rip);
    }
    if (site->kind == AT_DEATH) return on_python_death(cpu.rdi), code_after(site);
    cpu.rip = site->pc;
    if (site->kind == AT_ACCESS) cpu.rcx = scratch->rcx;
    u64 address = scratch->address + (site->bit_register ? offset_of_the_bit(site) : 0);
    bool is_a_read = site->kind == AT_ACCESS && site->use == READ;
    if (is_a_read && is_one_more_read(scratch->site, address, site->width)) return code_after(site);
    struct Thread *before = current;
    if (settle() || pays_a_switch()) reschedule();
    if (current != before) return code_for(cpu.rip);
    if (can_wait_at(site->pc)) return wait_at_gate(), reschedule(), code_for(cpu.rip);
    bool is_unseen = site->is_runtime && (scratch->caller & FOR_PYTHON || current->quiet);
    switch (site->kind) {
    case AT_ACCESS:
        if (is_unseen) standing_of(address, site->width, site->use != READ); /* may open a pass */
        if (is_unseen || on_access(site->pc, address, site->width, site->use,
                                   site->only_counts ? ONLY_COUNTS : 0))
            return code_after(site);
        break;
    case AT_STRING:
        if (is_unseen || on_string(site)) return code_after(site);
        break;
    case AT_GATHER: return note_outside(is_unseen ? 0 : GATHERS), code_after(site);
    case AT_FETCH:
        if (on_fetch(site->pc)) return code_after(site);
        break;
    case AT_PAUSE:
        note_waiting(A_PAUSE);
        if (current->state == READY) return code_after(site);
        break;
    case AT_CYCLES: on_reading_cycles(site); break;
    case AT_SYSTEM: on_system_call(site->pc); break;
    default: { /* ud2, int3 and hlt are how a program crashes on purpose */
        if (site->opcode != 0x0b && site->opcode != 0xcc && site->opcode != 0xf4)
            give_up(UNKNOWN_INSTRUCTION);
        KERNEL(SYS_kill, KERNEL(SYS_getpid),
               site->opcode == 0x0b   ? SIGILL
               : site->opcode == 0xcc ? SIGTRAP
                                      : SIGSEGV);
    }
    }
    reschedule();
    return code_for(cpu.rip);
}
