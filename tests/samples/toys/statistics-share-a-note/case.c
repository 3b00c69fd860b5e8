/* Fault: a statistic registers itself at first use, as LLVM's do, and passes its number through an
 * unlocked global. Only the last statistic's code uses the result. Truth: wrong output, one
 * preemption, in first use. Twin: the note belongs to the thread. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include "../maximum.h"
#include "../toy.h"

typedef struct { long value; volatile char is_registered; } Statistic;
static Statistic s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, s10, s11;
static pthread_mutex_t first_lock = PTHREAD_MUTEX_INITIALIZER, *volatile lock;
static volatile long note;
static __thread volatile long own_note;

__attribute__((noinline)) static long enrol(Statistic *statistic, long number, volatile long *via) {
    if (statistic->is_registered) return number;
    if (!lock) {
        pthread_mutex_lock(&first_lock);
        if (!lock) lock = calloc(1, sizeof *lock);
        pthread_mutex_unlock(&first_lock);
    }
    *via = number;
    number = *via;
    pthread_mutex_lock(lock);
    statistic->is_registered = 1;
    pthread_mutex_unlock(lock);
    return number;
}

#define BUMP(n) (__atomic_fetch_add(&s##n.value, 1, 0), s##n.is_registered ? n : enrol(&s##n, n, via))

static void compile(Job *job, volatile long *via) {
    note_maximum(&s0.value, job->steps), enrol(&s0, 0, via);
    note_maximum(&s1.value, job->steps / 2), enrol(&s1, 1, via);
    BUMP(2), BUMP(3), BUMP(4);
    if (job->steps > 5) BUMP(5), BUMP(6), BUMP(7);
    if (job->steps > 10) BUMP(8), BUMP(9), BUMP(10);
    if (is(job, "padded")) add(job, BUMP(11));
}

static void compile_faulty(Job *job) { compile(job, &note); }
static void compile_fixed(Job *job) { compile(job, &own_note); }
EXPORT_BOTH
