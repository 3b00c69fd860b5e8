// Fault: interning is locked, but returns a pointer into a table that moves when it grows.
// Truth: wrong output, one preemption, only while the table still grows, so early in a process. A interns a
// name and is parked before it reads the entry; B interns enough new names to move the table, and the old
// one is wiped and freed.
// Twin: the entry is copied inside the lock.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

typedef struct { char text[48]; long code; } Symbol;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static Symbol *table;
static int count, capacity;

static Symbol *intern_locked(const char *text) {
    for (int i = 0; i < count; i++)
        if (!strcmp(table[i].text, text)) return &table[i];
    if (count == capacity) {
        capacity = capacity ? 2 * capacity : 4;
        Symbol *larger = calloc(capacity, sizeof *larger);
        if (table) memcpy(larger, table, count * sizeof *table), explicit_bzero(table, count * sizeof *table);
        free(table);
        table = larger;
    }
    strcpy(table[count].text, text);
    table[count].code = hash(text);
    return &table[count++];
}
static void lower(Job *job, int copies) {
    for (int i = 0; i < job->steps; i++) {
        char text[48];
        snprintf(text, sizeof text, "%s.%d", job->name, i);
        pthread_mutex_lock(&table_lock);
        Symbol copy, *symbol = intern_locked(text);
        if (copies) copy = *symbol, symbol = &copy;
        pthread_mutex_unlock(&table_lock);
        add(job, symbol->code);
    }
}
static void compile_faulty(Job *job) { lower(job, 0); }
static void compile_fixed(Job *job) { lower(job, 1); }

EXPORT_BOTH
