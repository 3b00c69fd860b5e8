/* Simulates the running thread's store buffer.
 *
 * An x86 processor lets a load complete before the same thread's earlier stores have reached the
 * other cores, unless a fence lies between them. Threads that take turns never see that. So a
 * BUFFERED step preempts a thread just after a load, and takes its stores since the last fence back
 * out of memory. They are put in again, in order, when the thread resumes.
 *
 * The fences are `mfence`, `cpuid`, atomic instructions, system calls and thread switches. A store
 * that cannot be taken back counts as one too, and so does whatever Python's sensor reports.
 */
#include "agent.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#define SYS_MEMBARRIER 324

/* A store within one aligned word. `value` is the one of its old and new values that memory lacks.
 */
static struct Store {
    u64 address, size, value;
} stores[MOST_BUFFERED];
static u64 first, end;
static u8 fences;
static const struct Thread *withheld_from;

bool is_a_fence(u64 pc, const struct Instruction *in) {
    bool is_mfence = in->opcode == 0xae && ((const u8 *)pc)[in->modrm_at] >> 3 == 0x1e;
    return in->use == ATOMIC || (in->map == 1 && (is_mfence || in->opcode == 0xa2));
}

u8 count_fences(void) {
    if (scratch->has_fenced && !withheld_from) first = end;
    fences += scratch->has_fenced, scratch->has_fenced = false;
    return fences;
}

void buffer_store(u64 address, u64 size) {
    if (withheld_from) return;
    if (size > 8 * MOST_BUFFERED || sites[scratch->site].is_masked) return (void)(first = end);
    for (u64 stop = address + size, part; address < stop; address += part) {
        part = MIN(stop - address, 8 - address % 8);
        first += end - first == MOST_BUFFERED;
        stores[end++ % MOST_BUFFERED] = (struct Store){address, part, bytes_at(address, part)};
    }
}

static void exchange(struct Store *store) {
    u64 value = bytes_at(store->address, store->size);
    memcpy((void *)store->address, &store->value, store->size);
    store->value = value;
}

void withhold_stores(void) {
    if (withheld_from) return;
    for (u64 n = end; n-- > first;) exchange(&stores[n % MOST_BUFFERED]);
    withheld_from = current;
}

static void drain(void) {
    for (; withheld_from && first < end; first++)
        exchange(&stores[first % MOST_BUFFERED]),
            note_change(stores[first % MOST_BUFFERED].address);
    withheld_from = NULL, first = end;
}

void resume_stores(bool has_switched) {
    if (withheld_from ? withheld_from == current : has_switched) drain();
    scratch->has_fenced |= has_switched;
}

/* A stand-in's request is no fence. The function that it goes on to call may well have one. */
static bool is_a_stand_ins(enum Request request) {
    return request == BEFORE_OPERATION || request == OPERATION || request == BEFORE_STORE ||
           request == BEFORE_LOADER_CALL;
}

/* Some calls interrupt the other cores or wait for them, and code may use one as a fence there. */
void fence_by_system_call(void) {
    static const u16 calls[] = {SYS_MEMBARRIER,      SYS_mprotect, SYS_munmap,
                                SYS_madvise,         SYS_mremap,   SYS_nanosleep,
                                SYS_clock_nanosleep, SYS_tgkill,   SYS_sched_setaffinity};
    scratch->has_fenced |= cpu.rax != REQUEST || !is_a_stand_ins(cpu.rdi);
    if (!withheld_from) return;
    for (u64 n = 0; n < COUNT(calls); n++)
        if (calls[n] == cpu.rax) drain();
    if (cpu.rax == SYS_mmap && cpu.r10 & MAP_FIXED) drain();
}
