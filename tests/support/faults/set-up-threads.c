/* Stores to objects that were allocated by threads that are gone, whose heaps new threads get. */
#include "wrap.h"

#include <pthread.h>

enum { THREADS = 8 };
static void *volatile *objects[THREADS];
static pthread_barrier_t all_have_a_heap;

static void *allocate(void *unused) {
    void *object = calloc(1, sizeof(void *));
    pthread_barrier_wait(&all_have_a_heap);
    return object;
}

__attribute__((constructor)) static void set_up(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_have_a_heap, NULL, THREADS);
    for (int n = 0; n < THREADS; n++) pthread_create(&threads[n], NULL, allocate, NULL);
    for (int n = 0; n < THREADS; n++) pthread_join(threads[n], (void **)&objects[n]);
}

static void faulty_emit(struct job *job) {
    emit(job);
    for (int n = 0; n < THREADS; n++) *objects[n] = job->module;
}
