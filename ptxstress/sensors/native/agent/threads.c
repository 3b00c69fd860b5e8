/* The scheduler: runs all the process's threads in turn, on one kernel thread.
 *
 * The ready thread with the highest priority runs, and a preemption gives a thread the lowest. So
 * if A is preempted while it holds a lock that B needs, A runs again only until it unlocks.
 *
 * Sleeps return at once, and a timed wait expires early if nothing else can run.
 */
#include "agent.h"

#include <cpuid.h>
#include <errno.h>
#include <linux/sched.h>
#include <sys/syscall.h>
#include <time.h>

#define ARCH_SET_FS 0x1002
#define ARCH_GET_FS 0x1003
#define VECTOR_BYTES 4096
#define VECTOR_PARTS 0xff /* x87, SSE, AVX and AVX-512 */
#define PATIENCE 1000000

struct Thread threads[MOST_THREADS], *current = threads;
u32 thread_count = 1;
u64 work_of_the_phase;
bool has_children, is_only_thread, is_gil_wanted, has_polled;

static u8 *vectors;
static bool has_xsave;
static i64 lowest;
static u32 next_id = FIRST_ID, poller_count;
static u64 stuck_since, open_gate_count;
static bool is_a_crowd;
static struct Published private[8];
static u64 private_count, private_values[JOBS][COUNT(private)];

#define EACH(thread) \
    for (struct Thread *thread = threads; thread < threads + thread_count; thread++) \
        if (thread->state != UNUSED)

bool start_threads(void) {
    u32 a, b, c = 0, d;
    __get_cpuid(1, &a, &b, &c, &d);
    has_xsave = c & bit_OSXSAVE;
    current->state = READY, current->priority = 4 * APART, current->id = (u32)KERNEL(SYS_gettid);
    KERNEL(SYS_arch_prctl, ARCH_GET_FS, &current->fs);
    return (vectors = reserve(0, MOST_THREADS * VECTOR_BYTES));
}

/* ---- Switching ---- */

static void save_vectors(const struct Thread *thread) {
    u8 *area = vectors + number_of(thread) * VECTOR_BYTES;
    if (has_xsave)
        __asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(VECTOR_PARTS), "d"(0) : "memory");
    else __asm__ volatile("fxsave64 (%0)" : : "r"(area) : "memory");
}

static void load_vectors(const struct Thread *thread) {
    u8 *area = vectors + number_of(thread) * VECTOR_BYTES;
    if (has_xsave)
        __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(VECTOR_PARTS), "d"(0) : "memory");
    else __asm__ volatile("fxrstor64 (%0)" : : "r"(area) : "memory");
}

/* Gives each compile its own copy of these variables, so that a known race cannot hide others. */
void keep_private(const struct Published *list, u64 count) {
    private_count = MIN(count, COUNT(private));
    for (u64 n = 0; n < private_count; n++) {
        private[n] = list[n];
        for (u64 job = 0; job < JOBS; job++)
            memcpy(&private_values[job][n], (void *)list[n].address, list[n].size);
    }
}

/* Adds the running thread's new work to the totals. The counter can go down, because Python's trace
 * function subtracts its own work, perhaps after a switch has counted it. */
void account_work(void) {
    if (scratch->work <= current->work) return;
    work_of_the_phase += scratch->work - current->work, note_work(scratch->work - current->work);
    current->work = scratch->work;
}

static void switch_to(struct Thread *next) {
    if (next == current) return;
    account_work();
    current->registers = cpu, current->caller = scratch->caller;
    save_vectors(current);
    for (u64 n = 0; n < private_count; n++) {
        memcpy(&private_values[current->job][n], (void *)private[n].address, private[n].size);
        memcpy((void *)private[n].address, &private_values[next->job][n], private[n].size);
    }
    current = next, next->has_run = true;
    cpu = next->registers, scratch->caller = next->caller, scratch->work = next->work;
    load_vectors(next);
    KERNEL(SYS_arch_prctl, ARCH_SET_FS, next->fs);
    close_passes();
}

static void make_ready(struct Thread *thread) {
    poller_count -= thread->state == POLLING;
    thread->state = READY, thread->deadline = 0, thread->python.is_spinning = false;
}

/* A woken pool thread joins the job of its waker, unless it was only waiting for a lock. */
static void wake_for_work(struct Thread *thread) {
    bool is_free = !thread->gate && thread != threads && !thread->wanted;
    if (is_free && !is_taking_turns()) thread->job = current->job;
    make_ready(thread);
}

void wait_as(enum State state) {
    current->state = state, poller_count += state == POLLING, has_polled |= state == POLLING;
    /* A helper that waits for work may go on to serve other compiles, so give it its own heap. */
    if (current->team != number_of(current) && !current->wanted) {
        current->team = number_of(current);
        claim_stack(cpu.rsp, current->team);
        close_passes();
    }
}

/* With delays, priorities act as a clock that runs downwards, and `lowest` is the present. */
void preempt(u64 delay) {
    lowest = delay ? MIN(lowest, current->priority) : lowest - APART;
    current->priority = lowest - (i64)delay * APART;
}

static bool holds(const struct Thread *thread, u64 lock) {
    for (u64 n = 0; n < thread->held_count; n++)
        if ((thread->held[n] & ~IS_A_SET_UP) == lock) return true;
    return false;
}

/* Whether `thread` waits for a lock that `start` holds, directly or through other waiters. */
static bool waits_for_itself(const struct Thread *start, const struct Thread *thread, u32 depth) {
    bool is_waiting = thread->state == ON_FUTEX || thread->state == ON_FILE;
    if (!is_waiting || thread->deadline || !thread->wanted || depth > 4) return false;
    EACH(holder)
        if (holds(holder, thread->wanted) &&
            (holder == start || waits_for_itself(start, holder, depth + 1)))
            return true;
    return false;
}

static void expire(struct Thread *thread) {
    (thread == current ? &cpu : &thread->registers)->rax = -ETIMEDOUT;
    make_ready(thread);
}

void retry_waits(void) {
    EACH(thread)
        if (thread->state == ON_FILE || thread->state == POLLING) make_ready(thread);
}

/* A thread that waits for a child process keeps its turn for a while, so that the order of threads
 * does not depend on how fast that child is. */
static bool keeps_its_turn(const struct Thread *thread) {
    return thread->state == ON_FILE && has_children && !thread->wanted &&
           nanoseconds(CLOCK_MONOTONIC) < thread->keeps_turn_until;
}

/* Called when no thread is ready. Expires a timed wait, reports a deadlock, or retries the waits
 * whose end the agent cannot see, such as a read from a pipe. */
static void idle(void) {
    bool waits_outside = false, polls_blindly = false, is_locked_out = false, is_kept = false;
    u64 served_jobs = 0;
    struct Thread *soonest = NULL;
    EACH(thread) {
        if (waits_for_itself(thread, thread, 0)) give_up(DEADLOCK);
        waits_outside |= thread->state == ON_FILE, is_kept |= keeps_its_turn(thread);
        if (thread->state == ON_FILE)
            served_jobs |= 1ull << thread->job, is_locked_out |= thread->wanted;
        polls_blindly |= thread->state == POLLING && !thread->polled_count;
        if (thread->deadline && (!soonest || thread->deadline < soonest->deadline))
            soonest = thread;
    }
    free_children(served_jobs, false);
    if (takes_next_order(true)) return;
    if (!is_kept && yields_to_other_process(is_locked_out)) stuck_since = 0;
    u64 now = nanoseconds(CLOCK_MONOTONIC);
    bool is_quiet = !waits_outside && !poller_count;
    if (soonest && (is_quiet || soonest->deadline <= now)) return expire(soonest);
    if (is_quiet) give_up(DEADLOCK);
    /* It is also a deadlock if threads only spin on words that nobody changes. */
    u64 spent = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    if (waits_outside || polls_blindly || soonest || !stuck_since) stuck_since = spent;
    if (spent - stuck_since > SECOND / 2) give_up(DEADLOCK);
    if (waits_outside || polls_blindly) doze();
    check_time();
    retry_waits();
}

static bool are_rivals(const struct Thread *one, const struct Thread *other) {
    return one->job != other->job || (is_taking_turns() && one->family != other->family);
}

/* Whether this thread could run, and another waits for one of its locks. A program's first thread
 * then goes on until it unlocks, so that holding it up does not make the jobs overlap. */
static bool holds_up_a_job(const struct Thread *holder) {
    EACH(thread)
        if (thread->state == ON_FUTEX && thread->wanted && holds(holder, thread->wanted))
            return holder->state == READY;
    return false;
}

void reschedule(void) {
    for (;;) {
        struct Thread *best = NULL, *waiter = NULL;
        takes_next_order(false);
        EACH(thread) {
            if (thread->state == READY && (!best || thread->priority > best->priority))
                best = thread;
            if (keeps_its_turn(thread) && (!waiter || thread->priority > waiter->priority))
                waiter = thread;
        }
        if (is_taking_turns() && holds_up_a_job(threads)) best = threads;
        if (best && waiter && waiter->priority > best->priority && are_rivals(waiter, best)) {
            doze();
            make_ready(best = waiter);
        }
        if (best) {
            bool has_switched = best != current;
            return switch_to(best), resume_stores(has_switched);
        }
        idle();
    }
}

/* ---- Futexes and files ---- */

u64 wake_futex(u64 address, u64 count, u64 bits) {
    u64 woken = 0;
    for (; woken < count; woken++) {
        struct Thread *best = NULL;
        EACH(thread)
            if (thread->state == ON_FUTEX && thread->futex == address && thread->bits & bits &&
                (!best || thread->priority > best->priority))
                best = thread;
        if (!best) break;
        wake_for_work(best), stuck_since = 0;
    }
    return woken;
}

void retry_files(void) {
    EACH(thread)
        if (thread->state == ON_FILE) wake_for_work(thread);
}

/* ---- Waiting by spinning ---- */

#define FEWEST_RETRIES 4

static u64 word_at(u64 address) { return *(const u64 *)(address & -8ull); }

/* Adds to the evidence that the thread is spin-waiting. With enough, it is parked as POLLING. */
void note_waiting(u64 weight) {
    current->impatience += weight, current->sleeps += weight == A_SLEEP;
    if (current->impatience < PATIENCE && current->sleeps < 2000) return;
    current->impatience = current->sleeps = 0;
    wait_as(POLLING);
}

/* A retry loop may add up its sleeps and give up. Sleeps take no time here, so it would give up on
 * a preempted thread that in reality would have run. So it yields after about half a second of
 * sleep. In a crowd it could still lose to the other sleepers each time, so it then waits until no
 * other thread can run, and is no longer preempted. */
void note_sleep(u64 length) {
    if (current->slept_in != phase)
        current->slept_in = phase, current->naps = current->slept = current->long_sleeps = 0;
    if (++current->naps < FEWEST_RETRIES || (current->slept += length) < SECOND / 2)
        return note_waiting(A_SLEEP);
    current->naps = current->slept = 0;
    if (is_a_crowd) current->polled_count = 0, current->is_left_alone = true;
    else on_long_sleep();
    note_waiting(PATIENCE);
}

/* Detects spin-waits. Rereading an unchanged word is evidence of one, and stronger evidence if the
 * registers have not changed either. */
void note_polling(u64 address) {
    u64 value = word_at(address), known = MIN(current->polled_count, MOST_POLLED), n = 0;
    while (n < known && current->polled[n].address != address) n++;
    if (n == known || current->polled[n].value != value) {
        if (n == known) n = current->polled_count++ % MOST_POLLED;
        current->polled[n].address = address, current->polled[n].value = value;
        current->polled[n].registers = current->impatience = 0;
        return;
    }
    u64 registers = 0;
    for (const u64 *each = &cpu.r15; each <= &cpu.rdi; each++) registers = 31 * registers + *each;
    bool is_the_same = registers == current->polled[n].registers;
    current->polled[n].registers = registers;
    note_waiting(is_the_same ? 400 : 4); /* is_one_more_read filters out most rereads */
}

/* Wakes the threads that spin on the word just changed at `address`. Returns whether any did. */
bool note_change(u64 address) {
    bool has_woken = false;
    current->impatience = stuck_since = 0;
    if (poller_count)
        EACH(thread)
            for (u64 n = 0; thread->state == POLLING && n < MIN(thread->polled_count, MOST_POLLED);
                 n++)
                if ((thread->polled[n].address ^ address) < 8)
                    wake_for_work(thread), has_woken = true;
    return has_woken;
}

/* Called when a Python loop seems to spin. Yields if another thread has started and could run. */
void let_others_run(void) {
    EACH(thread)
        if (thread != current && thread->has_run &&
            (thread->state == READY || thread->state == POLLING)) {
            current->polled_count = 0, current->python.is_spinning = true;
            return wait_as(POLLING);
        }
}

void wake_spinning_python(void) {
    if (poller_count)
        EACH(thread)
            if (thread->python.is_spinning) wake_for_work(thread);
}

/* ---- The lives of threads ---- */

i64 new_thread(u64 flags, u64 stack, u32 *parents_word, u32 *childs_word, u64 fs) {
    struct Thread *thread = threads + 1;
    /* Avoid the slot of a thread that ended in this phase: the new one would own its heap. */
    while (thread < threads + thread_count &&
           (thread->state != UNUSED || thread->ended_in == phase))
        thread++;
    if (thread == threads + PYTHONS_HEAP) {
        for (thread = threads + 1; thread->state != UNUSED;)
            if (++thread == threads + PYTHONS_HEAP) {
                if (is_a_crowd) give_up(TOO_BUSY); /* the limit is ours, and not the system's */
                return -EAGAIN;
            }
    }
    is_only_thread = false, close_passes();
    thread_count += thread == threads + thread_count;
    *thread = (struct Thread){.registers = cpu,
                              .fs = flags & CLONE_SETTLS ? fs : current->fs,
                              .caller = scratch->caller,
                              .id = next_id++,
                              .id_word = flags & CLONE_CHILD_CLEARTID ? childs_word : NULL,
                              .state = READY,
                              .priority = current->priority + 1,
                              .job = current->job,
                              .quiet = 1,
                              .born_in = phase,
                              .team = current->job ? current->team : number_of(thread)};
    thread->registers.rax = 0, thread->registers.rsp = stack;
    on_new_thread(thread);
    save_vectors(thread);
    claim_stack(stack - 1, thread->team);
    if (flags & CLONE_PARENT_SETTID) *parents_word = thread->id;
    if (flags & CLONE_CHILD_SETTID) *childs_word = thread->id;
    return thread->id;
}

void end_thread(void) {
    on_thread_end();
    if (current->id_word) *current->id_word = 0, wake_futex((u64)current->id_word, 1, -1);
    current->state = UNUSED, current->ended_in = phase;
}

void keep_only_this_thread(void) {
    EACH(thread)
        if (thread != current) thread->state = UNUSED;
    poller_count = 0, current->id = (u32)KERNEL(SYS_gettid);
}

/* ---- Gates, at which the harness's threads wait for their compiles ---- */

/* Releases the threads at these gates. Their priorities descend in order, below all others. */
void open_gates(const int *gates, u64 count, bool has_jobs) {
    lowest = 0, stuck_since = 0, open_gate_count = count, is_only_thread = count == 1;
    is_a_crowd = count > 2;
    EACH(thread) {
        is_only_thread &= thread == threads || thread->gate;
        thread->priority = thread == threads ? 4 * APART : 2 * APART - 64 * thread->family;
        thread->job = 0;
        for (u64 n = 0; n < count; n++)
            if (thread->gate == gates[n] && thread->state == AT_GATE) {
                thread->priority = lowest = -(i64)n * APART,
                thread->job = (u16)(has_jobs * (n + 1));
                thread->polled_count = 0, thread->has_run = thread->is_left_alone = false;
                make_ready(thread);
            }
    }
}

void open_all_gates(void) {
    EACH(thread) {
        thread->priority = 2 * APART - 64 * thread->family, thread->duty = FREE;
        if (thread->state == AT_GATE) make_ready(thread);
    }
}

/* Parks the thread at its gate, and returns whether that ends the phase. With gate 0 the thread is
 * about to exit, and is not parked. */
bool reach_gate(int gate) {
    bool is_last = current->gate && current->job && !--open_gate_count;
    current->gate = gate, current->job = 0;
    if (gate) wait_as(AT_GATE);
    else current->priority = threads->priority + 1;
    if (is_last) make_ready(threads);
    return is_last;
}
