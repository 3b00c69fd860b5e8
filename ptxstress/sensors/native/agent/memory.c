/* Decides whose memory an address is, and places new mappings.
 *
 * A thread owns its stack and what it allocates or maps in the current phase. Everything older is
 * shared. For speed, a thread's accesses to its own memory are not logged. But suppose that thread
 * A puts a new block in a global cache, and B reads it. The block is then reported as *reached*,
 * and the parent reruns the schedule with the block *published*, so that A's accesses are logged
 * too.
 *
 * That needs the same addresses in every run. So the address of a heap or a mapping depends only on
 * the thread that asks for it, and that of a library on its name.
 */
#include "agent.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#define SLOTS_AT 0x100000000000ull
#define LIBRARIES_AT 0x200000000000ull
#define FIRST_STACK_BYTES (1ull << 30)
#define MOST_EXPOSED (1u << 22)

u8 *page_flags;
u64 slots;
struct Granule *granules;
u32 phase = 1, last_unmapped_in;

static u64 mapped[MOST_THREADS];
static u32 open_passes[16384], open_count;
static struct Published published[MOST_REACHED];
static bool is_live[MOST_REACHED];
static u64 published_count;
static struct Map live_in_granule, reached, unwatched;
static struct Library libraries[MOST_LIBRARIES];
static u64 library_count;
static char last_opened[sizeof libraries[0].path];

bool start_memory(void) {
    page_flags = reserve(0, ADDRESSES / PAGE);
    slots = (u64)reserve(SLOTS_AT, MOST_THREADS * SLOT_BYTES);
    granules = reserve(0, MOST_THREADS * SLOT_BYTES / GRANULE * sizeof *granules);
    return page_flags && slots == SLOTS_AT && granules;
}

struct Granule *span_at(u64 address) {
    if (address - slots >= MOST_THREADS * SLOT_BYTES) return NULL;
    struct Granule *granule = &granules[(address - slots) / GRANULE];
    return granule->first ? &granules[granule->first] : NULL;
}

void paint(u64 start, u64 size, u8 set, u8 clear) {
    for (u64 page = start / PAGE; page * PAGE < MIN(start + size, ADDRESSES); page++) {
        u8 flags = (page_flags[page] & ~clear) | set;
        if (flags == page_flags[page]) continue;
        page_flags[page] = flags;
        u8 *pass = &passes[2 * (page * PAGE / GRANULE)];
        if (pass[0]) pass[0] = pass[1] = 0;
    }
}

/* ---- Passes ---- */

void close_passes(void) {
    while (open_count) *(u16 *)&passes[2ull * open_passes[--open_count]] = 0;
}

void pass_for_now(u64 address) {
    if (open_count == COUNT(open_passes)) close_passes();
    open_passes[open_count++] = (u32)(address / GRANULE);
    *(u16 *)&passes[2 * (address / GRANULE)] = 0x0101;
}

void pass_reads_for_now(u64 address) {
    if (!passes[2 * (address / GRANULE)]) pass_for_now(address);
    passes[2 * (address / GRANULE) + 1] = false;
}

/* Opens a pass that outlasts thread switches, if no page of the granule needs watching. */
static void pass_for_good(u64 address, bool is_write) {
    const u8 *flags = &page_flags[address / GRANULE * (GRANULE / PAGE)];
    for (u64 n = 0; n < GRANULE / PAGE; n++)
        if (!(flags[n] & (is_write ? UNSEEN : UNSEEN | CONSTANT))) return;
    passes[2 * (address / GRANULE)] = 1, passes[2 * (address / GRANULE) + 1] |= is_write;
}

/* ---- Published memory ---- */

/* The index after the last entry that starts below `limit`. The entries are sorted. */
static u64 published_below(u64 limit) {
    u64 low = 0, high = published_count;
    while (low < high) {
        u64 middle = (low + high) / 2;
        if (published[middle].address < limit) low = middle + 1;
        else high = middle;
    }
    return low;
}

bool is_published(u64 address, u64 size) {
    if (!map_value(&live_in_granule, address / GRANULE)) return false;
    /* Search from this block's start: entries from other schedules may overlap the block. */
    u64 block = block_at(address).address, n = published_below(block ? block + 1 : address + size);
    /* Several blocks may have one address in turn, and only one of them is live. */
    for (u64 nearest = n ? published[n - 1].address : 0; n-- && published[n].address == nearest;)
        if (is_live[n] && address < nearest + published[n].size) return true;
    return false;
}

static void set_live(u64 n, bool is_now_live) {
    if (is_live[n] == is_now_live) return;
    is_live[n] = is_now_live;
    u64 last = (published[n].address + published[n].size - 1) / GRANULE;
    for (u64 granule = published[n].address / GRANULE; granule <= last; granule++) {
        *map_entry(&live_in_granule, granule) += is_now_live ? 1 : -1;
        *(u16 *)&passes[2 * granule] = 0;
    }
}

void set_published(u64 address, u64 ordinal, bool is_now_live) {
    for (u64 n = published_below(address + 1); n-- && published[n].address == address;)
        if (published[n].ordinal == ordinal) set_live(n, is_now_live);
}

void begin_memory_phase(const struct Published *list, u64 count) {
    phase++;
    retire_heaps();
    close_passes();
    map_clear(&live_in_granule), map_clear(&reached);
    published_count = MIN(count, MOST_REACHED);
    for (u64 n = 0; n < published_count; n++) {
        published[n] = list[n], is_live[n] = false;
        if (list[n].ordinal) continue;
        set_live(n, true);
        if (span_at(list[n].address) && span_at(list[n].address)->is_stack) check_stacks_too();
    }
}

/* ---- Python's shared buffers, such as a bytearray's, which native code may use too ---- */

static struct Exposed {
    u64 start, size, next;
    const u64 *lies_at;
} *exposed;
static u64 exposed_count;
static struct Map exposed_in; /* by granule, the head of a list in `exposed` */

void expose(u64 start, u64 size, const u64 *lies_at) {
    if (!exposed && !(exposed = reserve(0, MOST_EXPOSED * sizeof *exposed))) give_up(NO_RESOURCES);
    for (u64 granule = start / GRANULE; granule * GRANULE < start + size; granule++) {
        if (++exposed_count == MOST_EXPOSED) give_up(TOO_BUSY);
        u64 *head = map_entry(&exposed_in, granule);
        exposed[exposed_count] = (struct Exposed){start, size, *head, lies_at};
        *head = exposed_count, *(u16 *)&passes[2 * granule] = 0;
    }
}

/* A granule that has such a buffer gets no pass. */
static enum Standing standing_beside(u64 first_exposed, u64 address) {
    for (u64 n = first_exposed; n; n = exposed[n].next)
        if (*exposed[n].lies_at == exposed[n].start && address - exposed[n].start < exposed[n].size)
            return SHARED;
    return HIDDEN;
}

/* ---- Ownership ---- */

static bool is_owned(const struct Granule *span) {
    return span && span->owner && (span->is_stack || span->phase == phase);
}

bool is_of_this_phase(u64 address) { return is_owned(span_at(address)); }

enum Standing standing_of(u64 address, u64 size, bool is_write) {
    if (address >= ADDRESSES) return HIDDEN;
    const struct Granule *span = span_at(address);
    bool is_unwatched = flags_at(address) & (is_write ? UNSEEN : UNSEEN | CONSTANT);
    if (is_unwatched || (span && span->owner == PYTHONS_HEAP + 1)) {
        u64 first_exposed = map_value(&exposed_in, address / GRANULE);
        if (first_exposed) return standing_beside(first_exposed, address);
        if (is_unwatched) pass_for_good(address, is_write);
        else pass_for_now(address);
        return HIDDEN;
    }
    if (current == threads && first_stack_mark - address < FIRST_STACK_BYTES) {
        if (address / GRANULE < first_stack_mark / GRANULE) pass_for_now(address);
        return OWN;
    }
    if (!is_owned(span) || span->owner != current->team + 1) return SHARED;
    if (!map_value(&live_in_granule, address / GRANULE)) pass_for_now(address);
    return is_published(address, size) && may_have_escaped(address) ? OWN_PUBLISHED : OWN;
}

/* Called for a SHARED access. If another thread owns the memory, reports it as reached. */
void note_reached(u64 address, u64 size) {
    const struct Granule *span = span_at(address);
    if (!is_owned(span) || span->owner == PYTHONS_HEAP + 1 || is_published(address, size)) return;
    const struct Thread *owner = &threads[span->owner - 1];
    if (owner->gate && owner->job && owner->job == current->job) return; /* the same compile */
    struct Published found = {address & -8ull, ROUND_UP(address + size, 8) - (address & -8ull), 0};
    if (span->size_class) {
        struct Block block = block_at(address);
        found = (struct Published){block.address, block.size, block.ordinal};
    }
    if (!found.size || (*map_entry(&reached, mix(found.address, found.ordinal + found.size) | 1))++)
        return;
    if (report->reached_count == MOST_REACHED) give_up(TOO_BUSY);
    report->reached[report->reached_count++] = found;
}

/* ---- Mappings ---- */

void note_protection(u64 address, u64 size, u64 protection) {
    if (!(protection & PROT_READ) && !(scratch->caller & FOR_PYTHON)) last_unmapped_in = phase;
    if (size > LARGEST_PAINTED) return;
    u8 before = 0;
    for (u64 at = address; at < address + size; at += PAGE) before |= flags_at(at);
    /* Translations go stale if their code changes, or if a constant that they read unchecked
     * becomes writable. */
    bool is_in_library = address >= LIBRARIES_AT && before & CONSTANT && protection & PROT_WRITE;
    if (before & TRANSLATED || (is_in_library && !(flags_at(cpu.rip) & LOADER)))
        forget_translations();
    if (protection & PROT_EXEC) stop_sharing_cache();
    bool is_constant = (protection & (PROT_READ | PROT_WRITE)) == PROT_READ && !(before & REMAPPED);
    bool is_unrunnable = before & REMAPPED && !(protection & PROT_EXEC);
    paint(address, size, is_constant * CONSTANT | is_unrunnable * UNRUNNABLE,
          CONSTANT | TRANSLATED | UNRUNNABLE);
}

void note_opened(const char *path) {
    u64 length = 0;
    while (length < sizeof last_opened - 1 && path[length]) length++;
    memset(last_opened, 0, sizeof last_opened);
    memcpy(last_opened, path, length);
}

static u64 hash_of_name(const char *path) {
    u64 hash = 0;
    for (; *path; path++) hash = *path == '/' ? 0 : mix(hash, *path);
    return hash;
}

void leave_unwatched(const char *path) { *map_entry(&unwatched, hash_of_name(path) | 1) = true; }

bool is_left_unwatched(const char *path) { return map_value(&unwatched, hash_of_name(path) | 1); }

/* Chooses a library's address from a hash of its file name. Returns 0 if there is no room. */
static u64 place_library(u64 size) {
    u64 hash = hash_of_name(last_opened);
    for (u64 tries = 0; tries < 64 && size <= LIBRARY_BYTES; tries++) {
        u64 base = LIBRARIES_AT + (hash + tries) % 8192 * LIBRARY_BYTES, n = 0;
        while (n < library_count && libraries[n].base != base) n++;
        bool is_ours = true;
        for (u64 at = 0; n < library_count && at < sizeof last_opened; at++)
            is_ours &= libraries[n].path[at] == last_opened[at];
        if (!is_ours || n == MOST_LIBRARIES) continue;
        library_count += n == library_count;
        libraries[n].base = libraries[n].start = base, libraries[n].size = size;
        memcpy(libraries[n].path, last_opened, sizeof last_opened);
        if (is_left_unwatched(last_opened)) paint(base, size, PYTHON | UNSEEN, 0);
        return base;
    }
    return 0;
}

void add_library(const char *path, u64 base, u64 start, u64 size) {
    if (library_count == MOST_LIBRARIES) return;
    note_opened(path);
    libraries[library_count] = (struct Library){base, start, size};
    memcpy(libraries[library_count++].path, last_opened, sizeof last_opened);
}

void report_libraries(void) {
    for (u64 n = 0; n < library_count; n++) libraries[n].flags = flags_at(libraries[n].start);
    report->library_count = library_count;
    memcpy(report->libraries, libraries, library_count * sizeof *libraries);
}

/* Mappings fill the upper half of a slot, and their addresses are never used again. */
static u64 place_mapping(u64 size, u64 flags) {
    bool is_own = flags & MAP_ANONYMOUS && !(flags & MAP_SHARED);
    /* Python's mappings vary between runs, so all but thread stacks go in a slot of their own. */
    bool is_pythons = scratch->caller & FOR_PYTHON && !(flags & MAP_STACK);
    u16 slot = is_pythons ? PYTHONS_HEAP : current->team;
    u64 length = ROUND_UP(size, GRANULE);
    if (!size || length > SLOT_BYTES / 2 - mapped[slot]) return 0;
    u64 address = slots + slot * SLOT_BYTES + SLOT_BYTES / 2 + mapped[slot];
    u32 first = (u32)((address - slots) / GRANULE);
    mapped[slot] += length;
    for (u64 n = 0; n < length / GRANULE; n++) granules[first + n].first = first;
    granules[first].owner = is_own ? slot + 1 : 0, granules[first].phase = phase;
    return address;
}

i64 map_memory(u64 address, u64 size, u64 protection, u64 flags, u64 file, u64 offset) {
    if (!address && flags_at(cpu.rip) & LOADER) {
        address = place_library(size); /* only a hint: a second copy of a library goes elsewhere */
    } else if (!address && !(flags & MAP_32BIT)) {
        address = place_mapping(size, flags);
        flags |= address ? MAP_FIXED : 0;
    }
    i64 result = KERNEL(SYS_mmap, address, size, protection, flags, file, offset);
    if (failed(result)) return result;
    KERNEL(SYS_madvise, result, size, MADV_NOHUGEPAGE); /* a snapshot would copy them whole */
    note_protection(result, size, protection);
    return result;
}

void claim_stack(u64 address, u16 owner) {
    struct Granule *span = span_at(address);
    if (span && !span->size_class) span->owner = owner + 1, span->is_stack = true;
}
