/* Directs the threads of an unchanged program, as the harness directs its own.
 *
 * The parent finds where the program's threads take their jobs (../queues.py), and a thread that
 * gets there waits at a gate. The order SETTLE lets it take a job and then wait again, and WORK
 * lets it do that job. So any two jobs can be paired. Once an order is carried out, the parent
 * gives the next.
 */
#include "python.h"

#include <sys/syscall.h>

#define MOST_TALLIED 1024 /* the places that are counted for each thread */

bool is_program;
u64 first_stack_mark;

static enum Command command;
static struct Queue queue;
static struct Map tallied;
static u64 open_count, child_count, rounds_done;

#define ORDERS (&report->orders)

/* ---- The probe: a run with no preemption, which counts shared writes to find the queue ---- */

static void tally(u64 place, bool is_bare) {
    u64 key = mix(place, current->family) | 1, number = map_value(&tallied, key);
    if (!number && current->tally_count < MOST_TALLIED && ORDERS->tally_count < MOST_TALLIES) {
        number = *map_entry(&tallied, key) = ++ORDERS->tally_count, current->tally_count++;
        ORDERS->tallies[number - 1] = (struct Tally){place, current->family, 0, is_bare};
    }
    if (number) ORDERS->tallies[number - 1].count++;
}

/* The first thread runs ahead of the others. If one of them uses a word that it has written with no
 * lock, and it has given no signal since, then nothing orders the two. */
static struct Map written_after;
static u64 signals = 1;

void on_first_threads_signal(void) { signals += current == threads; }

void on_probed_access(u64 address, enum Use use) {
    if (command != PROBE) return;
    if (current != threads)
        ORDERS->first_thread_races |= map_value(&written_after, address) == signals;
    else if (use == ATOMIC) signals++;
    else if (use != READ && !is_under_a_lock()) *map_entry(&written_after, address) = signals;
}

void note_work(u64 work) {
    if (!is_program) return;
    ORDERS->work[current->family] += work;
    if (current->family && work) ORDERS->first_threads_work = ORDERS->work[0];
}

/* ---- Gates ---- */

static void end_job(void) {
    if (current->duty == WORKS && current->job && command == WORK) open_count--;
    current->duty = FREE, current->job = 0;
}

void wait_at_gate(void) {
    enum Duty duty = current->duty == HAS_TAKEN ? HOLDS_A_JOB : WANTS_A_JOB;
    end_job();
    leave_set_ups(); /* std::async runs a thread's whole task inside call_once */
    current->duty = duty, current->gate = number_of(current) + 1;
    wait_as(AT_GATE);
}

/* Whether the schedule's second thread goes straight on to another job, and skips its gate. */
static bool goes_round(void) {
    if (command != WORK || current->job != 2) return false;
    bool is_waited_for = ++rounds_done < ORDERS->rounds && open_count > 1;
    return (rounds_done < ORDERS->times || is_waited_for) && (on_job_end(), true);
}

/* The thread is about to change shared state. Returns whether it must first wait at its gate. */
bool is_held_at(u64 place, bool is_bare) {
    if (command == PROBE) tally(place, is_bare);
    if (command == PROBE || command == FINISH) return false;
    if (current == threads && !queue.has_a_job[0]) return false; /* it only fills the queue */
    if (place == queue.entry && current->duty == MAY_TAKE) current->duty = TAKES;
    else if (place == queue.entry && current->duty != TAKES && current->duty != HAS_TAKEN)
        return !goes_round();
    if (place == queue.exit && current->duty == TAKES) current->duty = HAS_TAKEN;
    return false;
}

/* Whether a thread that has just taken its job can wait at its gate here. With no queue, it must
 * first reach the program's own code, since its pool may begin with a barrier in the runtime. */
bool can_wait_at(u64 pc) {
    if (current->duty != HAS_TAKEN || is_under_a_lock() || current->quiet) return false;
    if (current->python.depth || scratch->caller & FOR_PYTHON) return pc & IN_PYTHON;
    bool is_in_its_pool = flags_at(pc) & RUNTIME && scratch->caller == current->born_at;
    return !(flags_at(pc) & UNSEEN) && (queue.entry || !is_in_its_pool);
}

bool is_taking_turns(void) { return command == PROBE; }

void on_thread_end(void) {
    if (is_program) end_job();
}

void on_new_thread(struct Thread *thread) {
    if (!is_program) return;
    thread->family = current->family, thread->born_at = current->born_at = scratch->caller;
    if (current != threads || (current->job && command != PROBE)) return;
    if (current->job) thread->job = 2, thread->team = number_of(thread);
    child_count++;
    thread->family = (u16)MIN(child_count, MOST_THREADS - 1);
    /* Lower than the first thread's, so that the whole pool is created before any of it runs. */
    thread->priority = 2 * APART - 64 * thread->family;
    if (command == PROBE) ORDERS->child_count = child_count, ORDERS->work[0] = 0;
    if (command == PROBE || command == FINISH || queue.entry) return;
    if (queue.has_a_job[thread->family]) thread->duty = HAS_TAKEN;
    if (queue.has_a_job[0] && child_count == queue.child_count) current->duty = HAS_TAKEN;
}

/* ---- Orders ---- */

static void *within_orders(void *offset) { return (u8 *)ORDERS->words + (u64)offset; }

static void begin(void) {
    struct Plan plan = ORDERS->plan;
    int gates[JOBS];
    command = ORDERS->command, queue = ORDERS->queue, rounds_done = 0;
    memset(ORDERS->work, 0, sizeof ORDERS->work);
    plan.steps = within_orders(plan.steps), plan.published = within_orders(plan.published);
    plan.private = within_orders(plan.private), plan.written = within_orders(plan.written);
    report->ending = RUNNING, open_count = ORDERS->thread_count;
    begin_phase(&plan), limit_time(plan.milliseconds);
    for (u64 n = 0; n < open_count; n++) {
        gates[n] = (int)ORDERS->threads[n] + 1;
        threads[ORDERS->threads[n]].duty = command == WORK ? WORKS : MAY_TAKE;
    }
    if (command == FINISH) python.is_over = true, open_all_gates();
    else open_gates(gates, open_count, command == WORK);
    /* A recorded probe has the first thread as one party, and its children as the other. */
    if (command == PROBE && plan.is_recorded) threads->job = 1;
    if (!threads->job) threads->priority = command == WORK ? INT64_MIN / 2 : 4 * APART;
    is_only_thread = !has_polled && (command == FINISH || (command == WORK && open_count == 1));
    retry_waits();
}

static void take_orders(void) {
    enum Pause pause = FOR_ORDERS;
    account_work(), limit_time(0), end_phase(), report_libraries();
    ORDERS->thread_count = open_count; /* after WORK: how many threads are stuck in their jobs */
    for (;;) {
        for (u32 n = 0; n < MOST_THREADS; n++)
            ORDERS->duties[n] =
                n < thread_count && threads[n].state == AT_GATE ? threads[n].duty : 0;
        ask_parent(pause);
        if (ORDERS->command == LEAVE) KERNEL(SYS_exit_group, 0);
        if (ORDERS->command != COPY) return begin();
        ORDERS->status = snapshot();
        pause = ORDERS->status == IS_THE_COPY ? FOR_ORDERS : COPY_ENDED;
    }
}

/* Start-up ends when the program creates its first thread. At that moment this takes the first
 * order, and returns true so that the `clone` is retried. */
bool before_first_thread(void) {
    if (!is_program || command) return false;
    first_stack_mark = cpu.rsp;
    take_orders();
    return true;
}

/* If the current order has been carried out, takes the next one and returns true. */
bool takes_next_order(bool is_idle) {
    if (!is_program || (command != SETTLE && command != WORK)) return false;
    bool is_done = command == WORK && !open_count, is_awaited = false, has_a_gate = false;
    for (struct Thread *thread = threads; is_idle && thread < threads + thread_count; thread++) {
        has_a_gate |= thread->state == AT_GATE;
        is_awaited |= thread->job && (thread->state == ON_FILE || thread->deadline);
    }
    if (!is_done && !(is_idle && !is_awaited && (has_a_gate || command == WORK))) return false;
    take_orders();
    return true;
}

bool is_still_directed(void) { return is_program && command != FINISH; }

void before_exit(void) {
    if (is_program) account_work(), end_phase(), report_libraries();
}
