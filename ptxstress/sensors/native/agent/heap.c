/* The stand-in for malloc. Each thread allocates from granules of its own, so the inline check can
 * tell private memory from shared memory, and addresses are the same in every run.
 *
 * A freed block is overwritten, so that a use after free does harm every time and not by chance.
 */
#include "agent.h"

#include <signal.h>
#include <sys/syscall.h>

#define CLASSES 128
#define SCRIBBLE 0xa5
#define OWN_BYTES_SCRIBBLED 256
#define SHARED_BYTES_SCRIBBLED (1ull << 20)

enum Liveness { LIVE = 0x11fe, ALIGNED = 0xa119, FREED = 0xdead };

struct Header {
    union {
        u64 ordinal;
        struct Header *next;
    };
    u64 size : 48, liveness : 16;
};

/* A span is one or more granules, with blocks of one size class. */
static struct Heap {
    struct Header *freed[CLASSES];
    u32 filling[CLASSES], empty[CLASSES], spans;
    u64 granule_count, ordinal;
    u64 last_escaped; /* no other thread can have a pointer to a block with a higher ordinal */
} heaps[MOST_THREADS];

u64 (*original_usable_size)(void *);

/* Classes are 16 bytes apart up to 256, and then four to each doubling. */
static u8 class_for(u64 stride) {
    if (stride <= 256) return (u8)((stride + 15) / 16);
    u64 log = 63 - __builtin_clzll(stride - 1);
    return (u8)(17 + 4 * (log - 8) + ((stride - 1) >> (log - 2) & 3));
}

static u64 stride_of(u8 size_class) {
    return size_class <= 16 ? 16ull * size_class
                            : (5ull + (size_class - 17) % 4) << (6 + (size_class - 17) / 4);
}

static u64 start_of(const struct Granule *span) { return slots + (span - granules) * GRANULE; }

static struct Header *header_at(u64 address) {
    const struct Granule *span = span_at(address);
    if (!span || !span->size_class) return NULL;
    u64 stride = stride_of(span->size_class), number = (address - start_of(span)) / stride;
    return number < span->used ? (struct Header *)(start_of(span) + number * stride) : NULL;
}

struct Block block_at(u64 address) {
    const struct Header *header = header_at(address);
    if (!header || header->liveness == FREED) return (struct Block){0};
    return (struct Block){(u64)(header + 1), header->size, header->ordinal};
}

/* Called at a shared write or the program's system call, which may reveal the thread's blocks. */
void note_escape(void) { heaps[current->team].last_escaped = heaps[current->team].ordinal; }

bool may_have_escaped(u64 address) {
    return block_at(address).ordinal <= heaps[current->team].last_escaped;
}

static struct Granule *new_span(u16 slot, u8 size_class, bool *is_untouched) {
    struct Heap *heap = &heaps[slot];
    u32 first = heap->empty[size_class];
    if (first) {
        heap->empty[size_class] = granules[first].next;
    } else {
        u64 count = ROUND_UP(stride_of(size_class), GRANULE) / GRANULE;
        if (1 + heap->granule_count + count > SLOT_BYTES / 2 / GRANULE) return NULL;
        first = (u32)(slot * (SLOT_BYTES / GRANULE) + 1 + heap->granule_count);
        heap->granule_count += count, *is_untouched = true;
        for (u64 n = 0; n < count; n++) granules[first + n].first = first;
    }
    granules[first] =
        (struct Granule){first, heap->spans, 0, 0, phase, slot + 1, size_class, false};
    heap->spans = heap->filling[size_class] = first;
    return &granules[first];
}

/* Called at the start of a phase. Spans with a live block become shared; empty ones are reused. */
void retire_heaps(void) {
    for (u32 slot = 0; slot < thread_count; slot++) {
        struct Heap *heap = &heaps[slot];
        while (heap->spans) {
            struct Granule *span = &granules[heap->spans];
            heap->spans = span->next;
            heap->freed[span->size_class] = NULL, heap->filling[span->size_class] = 0;
            if (span->live) continue;
            span->next = heap->empty[span->size_class], span->used = 0;
            heap->empty[span->size_class] = span->first;
        }
        heap->ordinal = heap->last_escaped = 0;
    }
}

void *allocate(u64 size, u64 alignment, bool is_zeroed) {
    if (size > SLOT_BYTES / 2 || alignment > SLOT_BYTES / 2) return NULL;
    u64 room = MAX(size, 1) + (alignment > 16 ? alignment : 0);
    u8 size_class = class_for(room + sizeof(struct Header));
    u16 slot = scratch->caller & FOR_PYTHON ? PYTHONS_HEAP : current->team;
    struct Heap *heap = &heaps[slot];
    struct Header *header = heap->freed[size_class];
    bool is_untouched = false;
    if (header) {
        heap->freed[size_class] = header->next;
    } else {
        struct Granule *span = &granules[heap->filling[size_class]];
        u64 stride = stride_of(size_class);
        if (span == granules || (span->used + 1) * stride > GRANULE)
            if (!(span = new_span(slot, size_class, &is_untouched))) return NULL;
        header = (struct Header *)(start_of(span) + span->used++ * stride);
    }
    granules[((u64)header - slots) / GRANULE].live++;
    *header = (struct Header){{++heap->ordinal}, room, alignment > 16 ? ALIGNED : LIVE};
    set_published((u64)(header + 1), header->ordinal, true);
    void *pointer = (void *)ROUND_UP((u64)(header + 1), MAX(alignment, 16));
    return is_zeroed && !is_untouched ? memset(pointer, 0, size) : pointer;
}

/* The header of a live block. Like glibc, this aborts on a double free or an invalid pointer. */
static struct Header *live_header(void *pointer) {
    static const char message[] = "free(): double free or invalid pointer\n";
    struct Header *header = header_at((u64)pointer);
    if (header &&
        (header->liveness == ALIGNED || (header->liveness == LIVE && header + 1 == pointer)))
        return header;
    KERNEL(SYS_write, 2, message, sizeof message - 1);
    KERNEL(SYS_kill, KERNEL(SYS_getpid), SIGABRT);
    __builtin_trap();
}

static bool is_pythons(const struct Granule *span) { return span->owner == PYTHONS_HEAP + 1; }

static bool is_own(const struct Granule *span) {
    return is_pythons(span) || (span->phase == phase && span->owner == current->team + 1);
}

void release(void *pointer, u64 from) {
    struct Granule *span = span_at((u64)pointer);
    if (!span || !span->size_class) return; /* allocated before tracing began, so leak it */
    struct Header *header = live_header(pointer);
    u64 size = MIN((u64)header->size, SHARED_BYTES_SCRIBBLED);
    if (!is_own(span) || is_published((u64)(header + 1), size)) {
        ptxstress_request(BEFORE_STORE, (u64)(header + 1), size, from, IS_FREE);
        header = live_header(pointer); /* another thread may have freed it meanwhile */
        set_published((u64)(header + 1), header->ordinal, false);
        memset(header + 1, SCRIBBLE, size);
    } else if (!is_pythons(span)) { /* a loop is quicker than `rep stos` for so few bytes */
        volatile u64 *words = (u64 *)(header + 1);
        for (u64 n = 0; 8 * n < MIN(size, OWN_BYTES_SCRIBBLED); n++)
            words[n] = SCRIBBLE * (-1ull / 255);
    }
    header->liveness = FREED;
    if (!is_own(span)) return; /* never reuse a shared block, so one address means one object */
    struct Heap *heap = &heaps[span->owner - 1];
    span->live--;
    header->next = heap->freed[span->size_class], heap->freed[span->size_class] = header;
}

u64 usable_size(void *pointer) {
    if (!pointer) return 0;
    if (!span_at((u64)pointer)) return original_usable_size(pointer);
    const struct Header *header = live_header(pointer);
    return (u64)(header + 1) + header->size - (u64)pointer;
}

/* Moves the block even if it would fit, so that stale pointers to it do harm. The exception is a
 * private block that stays in its size class, or growing a byte at a time would be quadratic. */
void *reallocate(void *old, u64 size, u64 from) {
    if (old && !size) return release(old, from), NULL;
    const struct Granule *span = span_at((u64)old);
    if (span && is_own(span) && size < SLOT_BYTES / 2 && !is_published((u64)old, 1) &&
        class_for(size + sizeof(struct Header)) == span->size_class &&
        live_header(old)->liveness == LIVE) {
        live_header(old)->size = size;
        return old;
    }
    void *moved = allocate(size, 0, false);
    if (!moved || !old) return moved;
    u64 kept = usable_size(old);
    memcpy(moved, old, MIN(size, kept));
    release(old, from);
    return moved;
}
