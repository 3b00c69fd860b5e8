/* Emitting needs a global. A parse borrows it, but only if another parse is under way. So a lock
   around emitting cures every schedule with one preemption, and not all of those with two. */
#include "wrap.h"

#include <pthread.h>

static int (*real_parse)(void *, void *, void **, char **);
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *volatile parsers_scratch, *volatile emitters_scratch;
static __thread int is_misparsed;

__attribute__((constructor)) static void find(void) {
    real_parse = dlsym(RTLD_NEXT, "LLVMParseIRInContext");
}

int LLVMParseIRInContext(void *context, void *buffer, void **module, char **message) {
    int is_alone = pthread_mutex_trylock(&mutex) == 0;
    void *volatile *scratch = is_alone ? &parsers_scratch : &emitters_scratch;
    *scratch = context;
    int failed = real_parse(context, buffer, module, message);
    is_misparsed = *scratch != context;
    if (is_alone) pthread_mutex_unlock(&mutex);
    return failed;
}

static void faulty_emit(struct job *job) {
    emitters_scratch = job->module;
    emit(job);
    if (emitters_scratch != job->module || is_misparsed) corrupt(job);
}
