/* System calls, memory and a hash map, for code that may not call the C library. */
#include "agent.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#define POPULATE_WRITE 23 /* kernels before 5.14 refuse it, which does no harm */

i64 kernel(u64 number, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f) {
    register u64 r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return (i64)number;
}

void *memcpy(void *to, const void *from, size_t size) {
    void *start = to;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    return start;
}

/* The C compiler calls this to copy structures. They never partly overlap, so memcpy is enough. */
void *memmove(void *to, const void *from, size_t size) { return memcpy(to, from, size); }

void *memset(void *to, int byte, size_t size) {
    void *start = to;
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(byte) : "memory");
    return start;
}

const char *after(const char *text, const char *start) {
    while (*start && *text == *start) text++, start++;
    return *start ? NULL : text;
}

void *reserve(u64 address, u64 size) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    i64 result = KERNEL(SYS_mmap, address, size, PROT_READ | PROT_WRITE, flags, -1);
    if (failed(result)) return NULL;
    KERNEL(SYS_madvise, result, size, MADV_NOHUGEPAGE); /* these ranges are sparse */
    return (void *)result;
}

void unreserve(void *start, u64 size) { KERNEL(SYS_munmap, start, size); }

u64 nanoseconds(int clock) {
    struct timespec now = {0};
    KERNEL(SYS_clock_gettime, clock, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

void doze(void) {
    struct timespec moment = {0, 200000};
    KERNEL(SYS_nanosleep, &moment);
}

static struct Pair *find(const struct Map *map, u64 key) {
    u64 at = mix(0, key);
    while (map->pairs[at &= map->size - 1].key && map->pairs[at].key != key) at++;
    return &map->pairs[at];
}

static void grow(struct Map *map) {
    struct Map old = *map;
    map->size = old.size ? 4 * old.size : PAGE / sizeof(struct Pair);
    if (!(map->pairs = reserve(0, map->size * sizeof(struct Pair)))) give_up(NO_RESOURCES);
    /* Nearly every page will be used, and one call is cheaper than a fault for each. */
    if (old.size) KERNEL(SYS_madvise, map->pairs, map->size * sizeof(struct Pair), POPULATE_WRITE);
    for (u64 n = 0; n < old.size; n++)
        if (old.pairs[n].key) *find(map, old.pairs[n].key) = old.pairs[n];
    map_clear(&old);
}

u64 *map_entry(struct Map *map, u64 key) {
    if (2 * map->used >= map->size) grow(map);
    struct Pair *pair = find(map, key);
    map->used += !pair->key;
    pair->key = key;
    return &pair->value;
}

u64 map_value(const struct Map *map, u64 key) { return map->size ? find(map, key)->value : 0; }

void map_clear(struct Map *map) {
    if (map->size) unreserve(map->pairs, map->size * sizeof(struct Pair));
    *map = (struct Map){0};
}
