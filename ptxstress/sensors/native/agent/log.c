/* Logs accesses to shared memory and operations on locks, and preempts where the schedule says.
 *
 * The handlers run before the instruction does, so `settle` fills in a write's new value at the
 * next call-out. A preempted thread runs the same instruction again when it resumes, and
 * `was_preempted` keeps that from being counted twice. filter.c reduces the log when the phase
 * ends.
 */
#include "python.h"

#define MOST_LOGGED (6u << 20)
#define CONTENT_BYTES 128
#define SHORT_WAYS 16
#define PASSES_LISTED 2
#define LONGEST_DELAY 4096
#define LONG_SLEEPS 2
#define MOST_WORDS_TAKEN 1024
#define HITS_KEPT 12 /* identical accesses logged, if they change nothing; the rest are counted */

static struct Plan plan;
static struct Event *events;
static u32 *hit_counters;
static u64 event_count, settled_count, steps_taken, turn, old_accesses, last_context;
static struct Event *last_repeated;
static bool is_logging, is_other_process_waiting, is_tired;
static struct Map hits, repeats, roots, finished_once, first_takings;
static u32 phase_began;

/* A store that is about to happen, and that a spinning thread may be waiting for. */
static struct {
    u64 address, before;
} pending;

bool start_log(void) {
    events = reserve(0, MOST_LOGGED * sizeof *events);
    hit_counters = reserve(0, MOST_LOGGED * sizeof *hit_counters);
    return events && hit_counters;
}

void stop_logging(void) { is_logging = false, plan = (struct Plan){0}; }

u64 bytes_at(u64 address, u64 size) {
    u64 value = *(const u64 *)(address & -8ull) >> 8 * (address % 8);
    return size < 8 ? value & ((1ull << 8 * size) - 1) : value;
}

/* ---- The global through which an object on the heap was reached ---- */

u64 object_at(u64 address) {
    const struct Granule *span = span_at(address);
    if (!span) return 0;
    return span->size_class ? block_at(address).address : (u64)span;
}

u64 root_of(u64 address) {
    u64 object = object_at(address == PAGES_WORD ? last_remapped : address);
    return object ? map_value(&roots, object) : 0;
}

static void note_pointer(const struct Event *event, u64 value) {
    u64 object = event->size == 8 ? object_at(value) : 0;
    u64 root = span_at(event->address) ? event->root : event->address;
    if (object && root && !map_value(&roots, object)) *map_entry(&roots, object) = root;
}

/* ---- Logging ---- */

static u64 caller_of(u64 pc) {
    if (current->file.id) return current->file.caller;
    return pc & IN_PYTHON ? current->python.caller : caller_pc();
}

static struct Event *append(u64 pc, u64 address, u8 kind, u8 flags, u32 hit) {
    if (event_count == MOST_LOGGED) give_up(TOO_BUSY);
    struct Event *event = &events[event_count];
    *event = (struct Event){pc,
                            caller_of(pc),
                            address,
                            .root = root_of(address),
                            .hit = hit,
                            .thread = number_of(current),
                            .team = current->team,
                            .job = (u8)current->job,
                            .fences = count_fences(),
                            .kind = kind,
                            .flags = flags};
    if (current->file.id) {
        event->point = current->file.id, event->hit = current->file.hit;
        event->offset = current->file.operation, event->flags |= IS_FILE;
    } else if (pc & IN_PYTHON) {
        event->point = current->python.point, event->hit = current->python.hit;
    }
    for (u64 n = 0; n < current->held_count; n++)
        if (!(current->held[n] & IS_A_SET_UP))
            event->locks = (u16)mix(event->locks, current->held[n]);
    event_count++;
    return event;
}

/* A hash of an access's context: instruction, caller, address, thread, turn and locks held. */
static u64 context_of(u64 pc, u64 address) {
    u64 hash = mix(mix(mix(pc ^ current->file.id, caller_of(pc)), address),
                   turn << 32 | current->job << 16 | number_of(current));
    return mix(hash, current->held_hash);
}

/* Returns false for the first few events with this key, which are to be logged at index `number`.
 * For any later one it adds to the `repeats` of the last one logged, and returns true. */
static bool is_a_repeat(u64 key, u64 number) {
    u64 *entry = map_entry(&repeats, key | 1), count = *entry >> 32;
    if (count < (plan.is_alone ? 1 : HITS_KEPT)) {
        *entry = (count + 1) << 32 | number;
        return false;
    }
    (last_repeated = &events[(u32)*entry])->repeats++;
    return true;
}

static void log_access(u64 pc, u64 address, u64 size, enum Use use, u8 flags, u32 hit) {
    static struct Event omitted;
    if (plan.omits_accesses) return (void)(last_repeated = &omitted);
    for (u64 start = address, end = address + size, part; address < end; address += part) {
        part = MIN(end - address, 8 - address % 8);
        u64 value = bytes_at(address, part), context = last_context = context_of(pc, address);
        if (use == READ && is_a_repeat(mix(context, value), event_count)) continue;
        if (use != READ && flags & ONLY_COUNTS && is_a_repeat(context, event_count)) continue;
        struct Event *event = append(pc, address, use, flags, hit);
        event->offset += (u32)(address - start);
        event->size = (u8)part, event->before = event->after = value;
        note_pointer(event, value);
    }
}

bool is_in_a_set_up(void) {
    for (u64 n = 0; n < current->held_count; n++)
        if (current->held[n] & IS_A_SET_UP) return true;
    return false;
}

/* Logs the first words of a new block whose address `store` has put in shared memory. The block may
 * be a cache entry, and two modules that store the same key would find each other's entry. */
static void log_contents(const struct Event *store) {
    struct Block block = block_at(store->after);
    if (!block.size || !is_of_this_phase(block.address) || root_of(block.address)) return;
    for (u64 offset = 0; offset + 8 <= MIN(block.size, CONTENT_BYTES); offset += 8) {
        u64 value = *(const u64 *)(block.address + offset);
        struct Block further = block_at(value); /* the text of a long string, say */
        if (further.address == block.address || (span_at(value) && !further.size) || !value)
            continue;
        if (further.size) value = 0;
        for (u64 at = 0; at + 8 <= MIN(further.size, CONTENT_BYTES); at += 8)
            value = mix(value, *(const u64 *)(further.address + at));
        struct Event *event = append(store->pc, block.address, CONTENTS, 0, (u32)offset);
        event->caller = store->caller, event->after = value;
        event->root = span_at(store->address) ? store->root : store->address;
    }
}

/* Fills in the `after` values of logged writes, which have run by the next call-out. Wakes any
 * thread that spins on the word last written. */
bool settle(void) {
    bool is_one_word = settled_count + 1 == event_count;
    for (; settled_count < event_count; settled_count++) {
        struct Event *event = &events[settled_count];
        if (event->kind < WRITE || event->kind > ATOMIC) continue;
        event->after = bytes_at(event->address, event->size);
        if (plan.is_alone && event->size == 8 && !is_in_a_set_up()) log_contents(event);
        note_pointer(event, event->after);
        bool is_silent =
            is_one_word && settled_count + 1 == event_count && event->after == event->before;
        if (is_silent && is_a_repeat(mix(last_context, event->after), settled_count))
            event_count--, settled_count--;
    }
    u64 address = pending.address;
    pending.address = 0;
    return address && bytes_at(address & -8ull, 8) != pending.before && note_change(address);
}

/* ---- Preempting ---- */

static const struct Step *step_at(u64 pc, u64 own_address, u32 hit) {
    if (current->is_left_alone || (is_tired && plan.is_repeating)) return NULL;
    u64 caller = pc & IN_PYTHON ? 0 : caller_pc();
    u64 first = plan.is_repeating ? 0 : steps_taken;
    for (u64 n = first; n < (plan.is_repeating ? plan.step_count : MIN(first + 1, plan.step_count));
         n++) {
        const struct Step *step = &plan.steps[n];
        bool is_this_hit = plan.is_repeating || (step->hit == hit && step->address == own_address);
        if (step->pc == pc && step->caller == caller && is_this_hit) return step;
    }
    return NULL;
}

/* One delay in n is at least n, so a thread sometimes stands still while others do whole compiles.
 * It depends only on the seed and the access, so that the other steps can be dropped. */
static u64 delay_at(u64 pc, u32 hit) {
    return plan.seed ? LONGEST_DELAY / (1 + mix(mix(plan.seed, pc % PAGE), hit) % LONGEST_DELAY)
                     : 0;
}

static void take_step(u64 pc, u64 address, u8 use, u64 size, u32 hit) {
    struct Event *event = append(pc, address, SWITCH, 0, hit);
    event->before = use, event->size = (u8)MIN(size, 255);
    steps_taken++, turn++, current->was_preempted = true, current->preempted_hit = hit;
    if (plan.halts && (plan.is_repeating || steps_taken == plan.step_count)) give_up(HALTED);
    preempt(delay_at(pc, hit));
}

/* An AFTER step names a variable and no instruction. This counts the accesses to that variable.
 * After the chosen one, pays_a_switch preempts the thread at its next call-out. */
static void count_by_address(u64 address, u64 size) {
    const struct Step *step = plan.steps;
    bool overlaps = plan.step_count && step->moment == AFTER &&
                    address < step->address + step->size && step->address < address + size;
    if (overlaps && ++old_accesses == step->hit) current->owes_a_switch = true;
}

bool pays_a_switch(void) {
    if (!current->owes_a_switch) return false;
    if (steps_taken < plan.step_count && plan.steps[steps_taken].moment == BUFFERED)
        withhold_stores();
    take_step(0, 0, NONE, 0, 0);
    current->owes_a_switch = current->was_preempted = false;
    return true;
}

/* The counter of this instruction's accesses in the phase, by which a step says "the third hit".
 * Accesses to the thread's own memory are counted separately, by address, so that publishing more
 * memory does not renumber the others. */
static u32 *hit_counter(u64 pc, u64 own_address) {
    u64 caller = current->file.id ? 0 : caller_of(pc);
    u64 *number = map_entry(&hits, mix(mix(pc, caller), own_address) | 1);
    if (hits.used >= MOST_LOGGED) give_up(TOO_BUSY);
    if (!*number) hit_counters[ *number = hits.used] = 0;
    return &hit_counters[*number];
}

/* A fast path for the commonest shared access: reading an unchanged option, or an entry of a table,
 * yet again. A read is cached here once it is only being counted. */
static struct Rereading {
    u64 key, value;
    struct Event *event;
    u32 counter, count; /* `counter` is an index of `hit_counters` */
} rereadings[16384];

/* The entries of a table get neighbouring places, which is kind to the processor's cache. */
static struct Rereading *rereading_of(u32 site, u64 address) {
    return &rereadings[(mix(0, site) + address / 8) % COUNT(rereadings)];
}

static u64 rereading_key(u32 site, u64 address) {
    u64 who = (u64)phase << 48 ^ turn << 32 ^ number_of(current) << 16 ^ current->job << 12 ^
              current->quiet;
    return mix(mix((u64)site << 32 | scratch->caller, address), who ^ current->held_hash);
}

bool is_one_more_read(u32 site, u64 address, u64 size) {
    struct Rereading *last = rereading_of(site, address);
    if (last->key != rereading_key(site, address) || pending.address || current->owes_a_switch)
        return false;
    /* Now and then take the slow path, which detects a spinning thread. */
    if (last->value != bytes_at(address, size) || ++last->count % SHORT_WAYS == 0) return false;
    hit_counters[last->counter]++, last->event->repeats++;
    return true;
}

static void remember_reading(u64 pc, u64 address, u64 size, u32 *hits) {
    for (u64 n = 0; n < plan.step_count; n++)
        if (plan.steps[n].pc == pc || plan.steps[n].moment == AFTER) return;
    if (sites[scratch->site].kind == AT_ACCESS && address % 8 + size <= 8)
        *rereading_of(scratch->site, address) =
            (struct Rereading){rereading_key(scratch->site, address), bytes_at(address, size),
                               last_repeated, (u32)(hits - hit_counters), 0};
}

bool are_files_watched(void) { return is_logging && (current != threads || current->job); }
static bool is_watched(void) { return are_files_watched() && !plan.is_paired; }
bool is_alone(void) { return plan.is_alone; }

/* Returns whether a thread of a program has come back for a job, and must wait. */
static bool waits_for_a_job(u64 pc, u64 address, bool is_plain) {
    u64 place = mix(mix(pc, flags_at(pc) & RUNTIME ? caller_pc() : 0), address) % IN_PYTHON;
    if (!is_program) return false;
    bool is_bare = is_plain && !(flags_at(pc) & RUNTIME) && !is_under_a_lock();
    return is_held_at(place, is_bare) && (wait_at_gate(), true);
}

bool on_access(u64 pc, u64 address, u64 size, enum Use use, u8 flags) {
    bool is_resumed = current->was_preempted;
    if (flags_at(address) & REMAPPED && !on_remapped_page(pc, address, READ)) return false;
    enum Standing standing = standing_of(address, size, use != READ);
    current->was_preempted = false;
    if (standing < OWN_PUBLISHED || !size) return true;
    if (is_program) on_probed_access(address, use);
    if (use != READ && !is_resumed && waits_for_a_job(pc, address, use != ATOMIC)) return false;
    if (is_only_thread && (!is_logging || plan.is_paired)) {
        bool has_a_queue = is_still_directed() && thread_count > 1;
        return (has_a_queue ? pass_reads_for_now : pass_for_now)(address), true;
    }
    if (use != WRITE && !is_resumed && !is_the_kernels(address)) note_polling(address);
    if (current->state != READY) return false;
    if (is_watched()) {
        u64 own_address = standing == OWN_PUBLISHED ? address : 0;
        u32 *counter = hit_counter(pc, own_address),
            hit = is_resumed ? current->preempted_hit : ++*counter;
        flags |= own_address ? IS_OWN : 0;
        if (!own_address) note_reached(address, size);
        const struct Step *step = is_resumed ? NULL : step_at(pc, own_address, hit);
        count_fences();
        if (step && step->moment == BUFFERED) {
            current->owes_a_switch = true;
        } else if (step) {
            /* Split `add [n], 1`: save n now and restore it on resuming, which loses an update. */
            if ((current->has_stale_value = step->moment == WITHIN && use == UPDATE && size <= 8)) {
                memcpy(&current->stale_value, (void *)address, size);
                log_access(pc, address, size, READ, flags, hit);
            }
            take_step(pc, address, use, size, hit);
            return false;
        }
        bool is_stale = is_resumed && current->has_stale_value && use == UPDATE;
        if (use != READ) buffer_store(address, size);
        last_repeated = NULL;
        log_access(pc, address, size, is_stale ? WRITE : use,
                   is_stale ? flags & ~ONLY_COUNTS : flags, hit);
        if (is_stale) memcpy((void *)address, &current->stale_value, size);
        if (use == READ && last_repeated && !own_address)
            remember_reading(pc, address, size, counter);
        count_by_address(address, size);
    }
    if (use == READ) return true;
    pending.address = address, pending.before = bytes_at(address & -8ull, 8);
    note_escape();
    return true;
}

/* A call that takes pages away has just had its on_access. This also logs it as a change of the
 * latest words that other threads have used there, which could not tell that it would come. `least`
 * is WRITE if the pages can still be read. */
void on_taking_pages(u64 pc, u64 start, u64 size, enum Use least) {
    struct Map seen = {0};
    if (!is_watched() || standing_of(start, 1, true) != SHARED) return;
    settle();
    for (u64 n = event_count; n-- && seen.used < MOST_WORDS_TAKEN;) {
        struct Event use = events[n];
        if (!IN(use.kind, least, ATOMIC) || use.address - start >= size ||
            use.team == current->team || (*map_entry(&seen, use.address))++)
            continue;
        struct Event *event = append(pc, use.address, WRITE, IS_FREE, *hit_counter(pc, 0));
        event->size = use.size, event->before = use.after, event->after = !use.after;
    }
    settled_count = event_count, map_clear(&seen);
}

bool before_operation(u64 pc, u64 object, enum Kind kind) {
    enum Standing standing = standing_of(object, 1, true);
    bool is_resumed = current->was_preempted;
    current->was_preempted = false;
    if (is_resumed) return true;
    current->wanted_hit = 0;
    if (can_wait_at(pc)) return wait_at_gate(), false;
    if (kind == ACQUIRE && standing == SHARED && waits_for_a_job(pc, object, false)) return false;
    if (standing < OWN_PUBLISHED || !is_watched()) return true;
    u64 own_address = standing == OWN_PUBLISHED ? object : 0;
    if (!own_address) note_reached(object, 1);
    u32 hit = current->wanted_hit = ++*hit_counter(pc, own_address);
    if (kind == ONCE_BEGIN && map_value(&finished_once, object)) return true;
    if (!step_at(pc, own_address, hit)) return true;
    take_step(pc, object, kind, 1, hit);
    current->has_stale_value = false;
    return false;
}

/* The last position of `object` among the thread's held locks, from 1; 0 if it is not held. */
static u64 place_among_held(const struct Thread *thread, u64 object) {
    u64 n = thread->held_count;
    while (n && (thread->held[n - 1] & ~IS_A_SET_UP) != object) n--;
    return n;
}

/* The thread that holds the lock. Python's locks and file locks may be released by another. */
static struct Thread *holder_of(u64 object) {
    if (place_among_held(current, object)) return current;
    for (struct Thread *thread = threads; thread < threads + thread_count; thread++)
        if (place_among_held(thread, object)) return thread;
    return current;
}

static void update_held(struct Thread *thread, u64 object, enum Kind kind) {
    if ((kind == ACQUIRE || kind == SHARE || kind == ONCE_BEGIN) && thread->held_count < MOST_HELD)
        thread->held[thread->held_count++] = object | (kind == ONCE_BEGIN ? IS_A_SET_UP : 0);
    u64 n = kind == RELEASE ? place_among_held(thread, object) : 0;
    if (n) thread->held_count--;
    for (; n && n <= thread->held_count; n++) thread->held[n - 1] = thread->held[n];
    for (n = thread->held_hash = 0; n < thread->held_count; n++)
        thread->held_hash = mix(thread->held_hash, thread->held[n]);
}

bool is_under_a_lock(void) {
    for (u64 n = 0; n < current->held_count; n++)
        if (!(current->held[n] & IS_A_SET_UP)) return true;
    return false;
}

void leave_set_ups(void) {
    for (u64 n = current->held_count; n--;)
        if (current->held[n] & IS_A_SET_UP)
            update_held(current, current->held[n] & ~IS_A_SET_UP, RELEASE);
}

/* The clock for lock hold times. Tracing Python distorts real time, so there it counts calls. */
static u32 now(void) {
    if (python.sensor) return account_work(), (u32)work_of_the_phase;
    return (u32)(__builtin_ia32_rdtsc() >> 8);
}

/* Adds up the time for which a lock is held, in the `offset` of its first ACQUIRE. Call this after
 * logging `event` and before update_held. */
static void time_the_hold(struct Event *event) {
    u64 depth = 0;
    for (u64 n = 0; n < current->held_count; n++) depth += current->held[n] == event->address;
    if (event->kind == ACQUIRE && !map_value(&first_takings, event->address))
        *map_entry(&first_takings, event->address) = event - events + 1;
    u64 first = map_value(&first_takings, event->address);
    if (first && event->kind == ACQUIRE && !depth) events[first - 1].offset -= now();
    if (first && event->kind == RELEASE && depth == 1) events[first - 1].offset += now();
}

void on_operation(u64 pc, u64 object, enum Kind kind, u8 flags) {
    enum Standing standing = standing_of(object, 1, true);
    /* The compile's own lock is logged too if a global leads to it, since others could take it. */
    bool is_reachable = standing >= OWN_PUBLISHED || (standing == OWN && root_of(object));
    if (is_reachable && (is_watched() || current->file.id)) {
        if (kind == ONCE_PASSED) *map_entry(&finished_once, object) = true;
        u64 context = context_of(kind == ONCE_PASSED ? 0 : pc, object);
        bool is_section = kind == ACQUIRE || kind == SHARE || kind == ONCE_BEGIN || kind == RELEASE;
        if (is_section || !is_a_repeat(mix(context, kind), event_count)) {
            flags |= standing == OWN_PUBLISHED ? IS_OWN : 0;
            struct Event *event = append(pc, object, kind, flags, current->wanted_hit);
            if (plan.is_alone && !(event->flags & (IS_FILE | IS_OWN))) time_the_hold(event);
        }
    }
    if (kind == RELEASE || kind == SIGNAL) on_first_threads_signal();
    update_held(kind == RELEASE ? holder_of(object) : current, object, kind);
    if (kind == TRY_FAILED) note_polling(object), note_waiting(A_PAUSE);
    if (kind == RELEASE) pending.address = object, pending.before = ~bytes_at(object & -8ull, 8);
}

/* The compile stores an entry at `key` of a table, and so may meet another that has that key. */
void on_python_mark(u64 cell, u64 key) {
    if (is_watched()) append(current->python.pc, cell, CONTENTS, 0, 0)->after = key;
}

void on_python_access(u64 cell, enum Use use, u8 flags) {
    if (is_watched()) log_access(current->python.pc, cell, sizeof(u64), use, flags, 0);
}

/* Counts a visit to a Python switch point, and returns whether the schedule preempts there. */
bool is_python_step_due(u64 part) {
    if (!is_watched()) return false;
    u64 point = IN_PYTHON | mix(current->python.pc, current->python.caller ^ part) % IN_PYTHON;
    current->python.point = point, current->python.hit = ++*hit_counter(point, 0);
    if (plan.lists_points && current->python.hit <= PASSES_LISTED)
        append(current->python.pc, address_of(ptxstress_process_location("=unseen")), POINT, 0, 0);
    return step_at(point, 0, current->python.hit);
}

void take_python_step(void) {
    take_step(current->python.pc, 0, NONE, 0, 0);
    current->was_preempted = false;
}

/* ---- Files ---- */

bool is_file_step_due(void) {
    current->file.hit = ++*hit_counter(current->file.id, 0);
    return step_at(current->file.id, 0, current->file.hit);
}

void on_file_access(u64 cell, enum Use use, u8 flags) {
    log_access(current->file.pc, cell, sizeof(u64), use, flags, 0);
}

/* Pauses while the parent runs the other process of a pair. The answer is 'w' if that process is
 * waiting for its next turn, 't' if it is tired of that, 'a' if its compile has ended, and 'd' if
 * the two are deadlocked. */
static void pause_for_other_process(enum Pause pause) {
    report_everything(events, event_count), report->steps_taken = steps_taken, report_libraries();
    char answer = ask_parent(pause);
    if (answer == 'd') give_up(DEADLOCK);
    is_other_process_waiting = answer != 'a', is_tired |= answer == 't', turn++;
}

void take_file_step(void) {
    take_step(current->file.pc, 0, NONE, 0, 0);
    current->was_preempted = false;
    if (plan.is_paired) pause_for_other_process(AT_A_STEP);
}

/* Called when no thread can run. Returns whether the other process of a pair was given a turn. */
bool yields_to_other_process(bool is_for_a_lock) {
    if (!is_logging || !is_other_process_waiting) return false;
    check_time();
    pause_for_other_process(is_for_a_lock ? LOCKED_OUT : is_tired ? TIRED : STUCK);
    return true;
}

/* An instruction of the library that made most of the accesses, by Boyer-Moore majority vote. */
u64 busiest_code(void) {
    u64 leader = 0, lead = 0;
    for (const struct Event *event = events; event < events + event_count; event++) {
        u64 pc = flags_at(event->pc) & RUNTIME ? event->caller : event->pc;
        if (pc & IN_PYTHON) continue;
        if (!lead) leader = pc;
        lead += (pc ^ leader) < LIBRARY_BYTES ? 1 : -1;
    }
    return leader;
}

/* A retry loop spends half a second of its time limit on each preemption of the thread that it
 * waits for. It is soon *tired*, and a repeating schedule then preempts no more. */
void on_long_sleep(void) { is_tired |= current->gate && ++current->long_sleeps >= LONG_SLEEPS; }

void on_job_end(void) {
    current->long_sleeps = 0;
    if (plan.is_repeating) turn++, preempt(!!plan.seed);
}

/* The running thread needs the GIL, and a thread that was preempted may hold it. */
void note_wait_for_python(void) { report->waited_for_python |= is_logging && steps_taken; }

void note_timed_wait(void) {
    if (steps_taken && current->job) note_outside(MAY_TIME_OUT);
}

void note_outside(u64 what) {
    if (is_watched()) report->outside |= what;
}

/* ---- Phases ---- */

void begin_phase(const struct Plan *new_plan) {
    plan = *new_plan, is_logging = plan.is_recorded, is_tired = false;
    event_count = settled_count = steps_taken = turn = old_accesses = 0;
    map_clear(&hits), map_clear(&repeats), map_clear(&first_takings);
    if (is_logging)
        report->event_count = report->reached_count = report->steps_taken =
            report->waited_for_python = report->outside = report->clock_readers = 0;
    account_work(), work_of_the_phase = 0, is_other_process_waiting = plan.is_paired;
    begin_memory_phase(plan.published, plan.published_count);
    phase_began = now();
    keep_private(plan.private, plan.private_count);
}

void end_phase(void) {
    if (is_logging) {
        is_logging = false, report->length = now() - phase_began;
        free_children(0, true);
        if (plan.omits_accesses) report_everything(events, 0);
        else if (plan.is_paired) report_everything(events, event_count);
        else report_conflicts(events, event_count, &plan);
        account_work(), report->steps_taken = steps_taken, report->work = work_of_the_phase;
    }
    keep_private(NULL, 0);
    stop_logging();
}
