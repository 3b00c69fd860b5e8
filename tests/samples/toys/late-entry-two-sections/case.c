// Fault: an index is found among 600 entries under a mutex, and used in a second critical section.
// Truth: wrong output, one preemption. The job hist moves the entry that decay wants.
// Twin: the index is used in the section that found it.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include "../toy.h"
#define LOCK pthread_mutex_lock(&mu)
#define UNLOCK pthread_mutex_unlock(&mu)
static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;
static struct {
    long key, value;
} syms[600];
__attribute__((constructor)) static void up(void) {
    for (int i = 0; i < 600; i++)
        syms[i].key = i + 1, syms[i].value = 11 * i;
}
static int find(long key) {
    int i = 0;
    while (syms[i].key != key)
        i++;
    return i;
}
static long get(long key, int bug) {
    LOCK;
    int i = find(key);
    if (bug)
        UNLOCK, LOCK;
    long v = syms[i].value;
    UNLOCK;
    return v;
}
static void lower(Job *j, int bug) {
    for (int k = 0; k < 6; k++)
        add(j, get(100 + 60 * k + j->steps, bug));
    if (is(j, "m4"))
        add(j, get(571, bug));
    for (int k = 0; k < 6; k++)
        add(j, get(130 + 60 * k + j->steps, bug));
    if (is(j, "m8")) {
        LOCK;
        __typeof__(syms[0]) t = syms[570];
        syms[570] = syms[571];
        syms[571] = t;
        UNLOCK;
    }
}
static void compile_faulty(Job *j) { lower(j, 1); }
static void compile_fixed(Job *j) { lower(j, 0); }
EXPORT_BOTH
