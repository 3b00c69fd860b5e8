/* Chooses which of a phase's events go into the report.
 *
 * A compile reads far more shared memory than any compile writes, and reads most of it many times.
 * So for a schedule, only accesses that can be part of a conflict are kept. For a lone compile,
 * they are the accesses to words that it or an earlier compile has written. An access is marked if
 * it conflicts with one that an earlier phase has dropped; see explore/overlooked.py.
 *
 * A *party* is one compile with all its threads, or one thread that works for no compile.
 */
#include "agent.h"

#define DROPPED 0xff
#define FORETOLD (1ull << 32) /* in `written`: the parent says that some compile writes the word */
#define WORDS_KEPT 16
#define UNMATCHED_KEPT 4
#define MANY_COMPILES 4
#define GLOBALS_KEPT 512 /* an instruction that writes more than these is filling a table */
#define PARTIES 2 /* the last write to a word is remembered for this many parties */

/* What is known of one word in this phase. */
struct Word {
    struct {
        u32 party, last_write;
    } writers[PARTIES];
    u32 party, sites; /* `sites` is a Bloom filter of the instructions that change it */
    u16 locks; /* the hash of the locks held, if it is the same at every write; otherwise 0 */
    u8 boundaries;
    bool is_contested, is_kept;
};

/* How lone compiles have used a word. */
union Uses {
    struct {
        u32 readers; /* a Bloom filter of the instructions */
        u8 overlooked; /* the strongest Use that was dropped */
        u8 compiles; /* how many have used it, up to MANY_COMPILES */
        u16 last_phase;
    };
    u64 value;
};

/* These last from phase to phase. `written` has a Bloom filter of each word's writers, `uses` its
 * Uses, and `recordings` the number of each recorded phase. */
static struct Map written, uses, passed_on, recordings;
static struct Map numbers, seen;
static struct Word *words;
static u32 sections[MOST_THREADS]; /* the ACQUIRE of each thread's critical section, or 0 */

static bool is_access(const struct Event *event) { return event->kind <= ATOMIC; }
static u32 party_of(const struct Event *event) { return event->job ?: (u32)JOBS + event->thread; }

static struct Word *word_of(const struct Event *event) {
    u64 number = map_value(&numbers, event->address / 8);
    return number ? &words[number] : NULL;
}

static struct Word *new_word(const struct Event *event) {
    u64 *number = map_entry(&numbers, event->address / 8);
    return &words[*number = *number ?: numbers.used];
}

/* Whether the thread allocated the object in an earlier compile, and no other thread has touched it
 * since. Such an object is taken for thread-local storage, or for something that it points to. */
static bool is_thread_local(const struct Event *event) {
    const struct Granule *span = span_at(event->address);
    u64 object = span ? object_at(event->address) : 0;
    if (!object) return false;
    bool is_its_own = span->owner == event->team + 1 && span->phase > threads[event->team].born_in;
    if (!is_its_own) *map_entry(&passed_on, object) = true;
    return !map_value(&passed_on, object);
}

/* An object is not thread-local either if a shared word points to it. Only a program needs this,
 * since its jobs cannot be repeated on another thread. */
static void pass_on_target(const struct Event *event) {
    u64 object = is_program && event->size == 8 ? object_at(event->after) : 0;
    if (object) *map_entry(&passed_on, object) = true;
}

static union Uses *uses_of(const struct Event *event) {
    return (union Uses *)map_entry(&uses, event->address / 8);
}

static u32 bloom_of(u64 pc) { return 1u << mix(0, pc) % 32 | 1u << (mix(0, pc) >> 32) % 32; }

static void overlook(struct Event *event) {
    union Uses *known = uses_of(event);
    if (event->kind > known->overlooked) known->overlooked = event->kind;
    event->kind = DROPPED;
}

static void note_use(struct Event *event) {
    union Uses *known = uses_of(event);
    if (known->overlooked >= (event->kind == READ ? WRITE : READ)) event->flags |= FOLLOWS_UNSEEN;
    if (event->kind == READ) known->readers |= bloom_of(event->pc);
    known->compiles += known->last_phase != (u16)phase && known->compiles < MANY_COMPILES;
    known->last_phase = (u16)phase;
}

static void note_write(const struct Event *event, u32 number) {
    struct Word *word = new_word(event);
    word->locks = !word->sites || word->locks == event->locks ? event->locks : 0;
    if (word->writers[0].party != party_of(event)) word->writers[1] = word->writers[0];
    word->writers[0].party = party_of(event), word->writers[0].last_write = number;
    word->sites |= bloom_of(event->before != event->after ? event->pc : 0);
    *map_entry(&written, event->address / 8) |= bloom_of(event->pc);
}

/* The number of the last write by another party, counting from 1; 0 if there is none. */
static u32 last_write_by_another(const struct Word *word, const struct Event *event) {
    return word->writers[word->writers[0].party == party_of(event)].last_write;
}

/* A lock that another party overwrites, as by initialising it again, keeps nobody out. */
static void keep_writes_to_the_lock(const struct Event *taking) {
    struct Word *word = word_of(taking);
    if (word && last_write_by_another(word, taking)) word->is_contested = word->is_kept = true;
}

static bool is_first(u64 key) { return !(*map_entry(&seen, key | 1))++; }

/* Whether the event's address is among the first `most` that accesses of this `kind` touch. */
static bool is_among_the_first(u64 most, u64 kind, const struct Event *event) {
    u64 key = mix(kind, event->address) | 1;
    if (map_value(&seen, key)) return true;
    if (map_value(&seen, kind | 1) == most) return false;
    ++*map_entry(&seen, kind | 1);
    return *map_entry(&seen, key) = true;
}

static u64 kind_of(const struct Event *event) {
    u64 code = event->flags & IS_FILE ? event->point : mix(event->pc, event->caller);
    return mix(mix(code, event->locks), party_of(event));
}

/* Whether this is an instruction's first use of an object that an earlier compile allocated. That
 * compile's accesses to its own object were not logged, so this one may race with them. */
static bool is_newly_inherited(const struct Event *event) {
    const struct Granule *span = span_at(event->address);
    return span && span->size_class && span->owner != 1 && !(event->flags & IS_FILE) &&
           is_first(mix(mix(event->pc, event->root), 5));
}

static void mark_inherited(struct Event *event) {
    event->kind = INHERITED, event->flags &= ~FOLLOWS_UNSEEN;
    event->hit = (u32)map_value(&recordings, span_at(event->address)->phase);
}

/* Drops a schedule's access that is part of no conflict. Those to an instruction's first few
 * written words are reported at the end, since other modules may use them; see explore/detours.py.
 */
static void drop_unmatched(struct Event *event) {
    bool is_news = is_access(event) && !(event->flags & IS_GUARD) &&
                   map_value(&written, event->address / 8) &&
                   is_among_the_first(UNMATCHED_KEPT, mix(kind_of(event), 7), event) &&
                   is_first(mix(mix(kind_of(event), 8), event->address));
    if (is_news) event->hit = event->kind != READ;
    event->kind = is_news ? UNMATCHED : DROPPED;
}

static struct Event *keep(const struct Event *event) {
    if (report->event_count == MOST_EVENTS) give_up(TOO_BUSY);
    static u8 fences;
    struct Event *kept = &report->events[report->event_count++];
    *kept = *event, kept->root = kept->root ?: root_of(kept->address);
    kept->fences = event->fences != fences, fences = event->fences;
    resolve_cell(kept);
    return kept;
}

/* Whether a schedule's report needs this access. Take a word that A reads and B then writes.
 *
 * A's read is a place to preempt, so it is always kept. A read after B's last write can only be the
 * second access of a conflict. So it is kept once for each value, and only for a few of the words
 * that the same instructions change. The same goes for a read before the party's own write, since
 * the other party could be made to read the same value.
 *
 * If A's read holds the same lock as all the writes, the preemption goes where that lock is taken.
 * Such reads are also kept for only a few words, but afresh in each critical section.
 */
static bool is_needed(const struct Event *event, const struct Word *word, u32 number) {
    if (event->kind != READ) return true;
    u32 other_write = last_write_by_another(word, event), section = sections[event->thread];
    if (other_write > number && !(section && word->locks && word->locks == event->locks))
        return true;
    u32 own_last_write = word->writers[word->writers[0].party != party_of(event)].last_write;
    if (!other_write && own_last_write < number) return false;
    u64 kind = mix(mix(kind_of(event), word->sites), other_write > number ? section : 0);
    return is_among_the_first(WORDS_KEPT, kind, event) &&
           is_first(mix(mix(kind, event->address), event->before + 1));
}

/* Whether a lone compile's report needs this access. Where one instruction goes through a table,
 * only the first few of the entries that have the same writers are kept; for a write, they must
 * have the same readers too. Entries that more compiles have used are counted apart, as those may
 * be shared. The writes to globals whose reads are kept are kept as well. */
static bool is_needed_alone(const struct Event *event, const struct Word *word) {
    bool is_global = !span_at(event->address);
    u64 kind = mix(kind_of(event), uses_of(event)->compiles);
    u64 writers = map_value(&written, event->address / 8);
    if (event->kind != READ) kind = mix(kind, uses_of(event)->readers | (writers & FORETOLD));
    if (is_global && event->kind != READ)
        return word->is_kept || is_among_the_first(GLOBALS_KEPT, mix(kind, 2), event);
    kind = mix(kind, writers);
    return is_among_the_first(WORDS_KEPT, mix(kind, is_global ?: event->root), event);
}

/* A critical section in which nothing was kept is dropped, unless it is the first of its kind. */
static void drop_empty_section(const struct Event *release) {
    const struct Event *acquire = release - 1;
    if (acquire < report->events || acquire->address != release->address ||
        acquire->thread != release->thread)
        return;
    bool is_lock = acquire->kind == ACQUIRE || acquire->kind == SHARE;
    if (is_lock && !is_first(mix(kind_of(acquire), acquire->address + 2))) report->event_count -= 2;
}

/* A hash of the phase's changes to memory older than itself. Returns 0, for unknown, if that memory
 * was freed or points to new memory, if a cell or the kernel's state was written, or if a lock is
 * still held. */
static u64 outcome_of(const struct Event *events, const struct Event *end) {
    u64 hash = 1;
    if (last_unmapped_in == phase) return 0; /* not all that was written can still be read */
    for (u32 n = 0; n < thread_count; n++)
        if (threads[n].held_count) return 0;
    for (const struct Event *event = events; event < end; event++) {
        if (!is_access(event) || event->kind == READ || is_of_this_phase(event->address)) continue;
        if (event->flags & IS_FREE || is_a_cell(event->address) || is_the_kernels(event->address))
            return 0;
        if (!is_first(mix(event->address, event->size + 3))) continue;
        u64 now = bytes_at(event->address, event->size);
        if (now != event->before && is_of_this_phase(now)) return 0;
        if (now != event->before) hash += mix(event->address, now);
    }
    return hash;
}

void report_everything(const struct Event *events, u64 count) {
    if (count > MOST_EVENTS) give_up(TOO_BUSY);
    for (u64 n = 0; n < count; n++) report->events[n] = events[n], resolve_cell(&report->events[n]);
    report->event_count = count, report->outcome = 0;
}

void report_conflicts(struct Event *events, u64 count, const struct Plan *plan) {
    struct Event *event, *end = events + count;
    u64 bytes = (count + 1) * sizeof *words;
    if (!(words = reserve(0, bytes))) give_up(NO_RESOURCES);
    report->outcome = report->ending == RUNNING && !plan->is_alone ? outcome_of(events, end) : 0;
    for (u64 n = 0; n < plan->written_count; n++)
        *map_entry(&written, address_of(plan->written[n]) / 8) |= FORETOLD;
    u64 *recording = map_entry(&recordings, phase);
    *recording = recordings.used;
    for (event = events; event < end; event++) {
        if (event->kind == ONCE_BEGIN) is_first(event->address << 1);
        /* A set-up that finished before the schedule began puts no order on its threads. */
        if (event->kind == ONCE_PASSED && !plan->is_alone &&
            !map_value(&seen, event->address << 1 | 1))
            event->kind = DROPPED;
        if (plan->is_alone && is_access(event) && is_thread_local(event) &&
            !(map_value(&written, event->address / 8) & FORETOLD))
            overlook(event);
        if (plan->is_alone && is_access(event)) pass_on_target(event);
        /* A C++ static's guard is checked inline. Count it as written, to keep those reads. */
        if ((is_access(event) && event->kind != READ) ||
            (event->kind != DROPPED && event->flags & IS_GUARD))
            note_write(event, (u32)(event - events + 1));
    }
    for (event = events; event < end; event++) {
        if (event->kind == ACQUIRE || event->kind == SHARE) keep_writes_to_the_lock(event);
        if (!is_access(event) && !(event->flags & IS_GUARD)) continue;
        if (plan->is_alone && is_access(event)) note_use(event);
        bool is_written = event->flags & FOLLOWS_UNSEEN ||
                          (plan->is_alone && map_value(&written, event->address / 8));
        struct Word *word = is_written ? new_word(event) : word_of(event);
        if (!word) {
            if (!plan->is_alone) drop_unmatched(event);
            else if (overlook(event), is_newly_inherited(event)) mark_inherited(event);
            continue;
        }
        word->is_contested |= word->party && word->party != party_of(event);
        word->party = party_of(event);
        word->boundaries |= (u8)(1 << event->address % 8 | 1 << (event->address % 8 + event->size));
    }
    /* A write is needed if another party's access to its word is. */
    memset(sections, 0, sizeof sections);
    for (event = events; event < end; event++) {
        if (event->kind >= ACQUIRE && event->kind <= RELEASE)
            sections[event->thread] = event->kind == ACQUIRE ? (u32)(event - events + 1) : 0;
        if (!is_access(event)) continue;
        struct Word *word = word_of(event);
        if (plan->is_alone) word->is_kept |= event->kind == READ && is_needed_alone(event, word);
        else if (!word->is_contested) drop_unmatched(event);
        else if (!is_needed(event, word, (u32)(event - events + 1))) event->kind = DROPPED;
        else word->is_kept |= event->kind == READ || word->writers[1].party;
    }
    for (event = events; event < end; event++) {
        if (event->kind == DROPPED || event->kind == UNMATCHED) continue;
        if (is_access(event)) {
            const struct Word *word = word_of(event);
            if (plan->is_alone ? !is_needed_alone(event, word) : !word->is_kept) {
                /* A function's second pass would show this write to a later reader. */
                if (plan->is_alone && is_program && event->kind != READ) overlook(event);
                continue;
            }
            event->boundaries = word->boundaries;
        }
        const struct Event *kept = keep(event);
        if (kept->kind == RELEASE) drop_empty_section(kept);
        bool is_write = is_access(event) && event->kind != READ;
        if (plan->is_alone && is_write && is_newly_inherited(event)) mark_inherited(keep(event));
    }
    for (event = events; event < end; event++)
        if (event->kind == UNMATCHED) keep(event);
    map_clear(&numbers), map_clear(&seen), unreserve(words, bytes);
}
