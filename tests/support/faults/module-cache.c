/* A module's first compile enters its key in a cache, and then the value. */
#include "guard.h"

static volatile struct { unsigned key, value; } module_cache[4096];

static void faulty_emit(struct job *job) {
    emit(job);
    if (job->failed) return;
    const char *bytes = text(job);
    unsigned key = 1;
    for (size_t i = 0, size = length(job); i < size; i++)
        if (bytes[i] >= 'A') key = key * 31 + bytes[i]; /* not the numbers, which may drift */
    key |= 1u << 31;
    lock();
    unsigned slot = key % 4096;
    while (module_cache[slot].key && module_cache[slot].key != key) slot = (slot + 1) % 4096;
    if (!module_cache[slot].key) {
        module_cache[slot].key = key;
        module_cache[slot].value = ~key;
    }
    if (module_cache[slot].value != ~key) corrupt(job);
    unlock();
}
