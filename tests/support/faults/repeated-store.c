/* A table that one `rep stosb` fills, and of which only the far end is read. */
#include "wrap.h"

static volatile char table[3 * 4096];

static void faulty_emit(struct job *job) {
    emit(job);
    char mark = length(job) % 251;
    volatile char *start = table;
    size_t count = sizeof table;
    __asm__ volatile("rep stosb" : "+D"(start), "+c"(count) : "a"(mark) : "memory");
    if (table[sizeof table - 1] != mark) corrupt(job);
}
