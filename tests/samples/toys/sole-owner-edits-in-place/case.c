/* Fault: the pass pipeline is shared and copied on write. A sole owner may edit it in place, but it
 * checks the count in one critical section and withdraws the pipeline from the cache in the next.
 * Interleaving: A, a custom job, sees a count of one. B takes the pipeline from the cache. A
 * withdraws and edits it, and B runs the passes of A. This takes two switches.
 * State: cached->references is at fault, although every access is locked.
 * Twin: the pipeline is withdrawn in the critical section that checks the count. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <stdlib.h>

typedef struct { int references; long passes[3]; } Pipeline;
static Pipeline *cached;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static Pipeline *make(void) {
    Pipeline *pipeline = malloc(sizeof *pipeline);
    *pipeline = (Pipeline){0, {10, 20, 30}};
    return pipeline;
}
static void release(Pipeline *pipeline) {
    if (--pipeline->references) return;
    if (cached == pipeline) cached = NULL;
    free(pipeline);
}
static void lower(Job *job, int is_fixed) {
    pthread_mutex_lock(&lock);
    if (!cached) cached = make();
    Pipeline *pipeline = cached;
    pipeline->references++;
    pthread_mutex_unlock(&lock);
    if (is(job, "custom")) {
        pthread_mutex_lock(&lock);
        int is_sole_owner = pipeline->references == 1;
        if (is_fixed && is_sole_owner && cached == pipeline) cached = NULL;
        pthread_mutex_unlock(&lock);
        long extra_pass = hash(job->name);
        pthread_mutex_lock(&lock);
        if (!is_sole_owner) {
            Pipeline *copy = malloc(sizeof *copy);
            *copy = *pipeline, copy->references = 1;
            release(pipeline), pipeline = copy;
        }
        if (cached == pipeline) cached = NULL;
        pipeline->passes[1] = extra_pass;
        pthread_mutex_unlock(&lock);
    }
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 3; i++) add(job, pipeline->passes[i]);
    release(pipeline);
    pthread_mutex_unlock(&lock);
}
static void compile_faulty(Job *job) { lower(job, 0); }
static void compile_fixed(Job *job) { lower(job, 1); }

EXPORT_BOTH
