/* Emitting needs a global, and disposing of a module reads it. That read is harmless, so a lock
   around emitting is enough. */
#include "wrap.h"

static void (*real_dispose)(void *);
static void *volatile current_module;
static __thread volatile int was_the_latest;

__attribute__((constructor)) static void find(void) {
    real_dispose = dlsym(RTLD_NEXT, "LLVMDisposeModule");
}

void LLVMDisposeModule(void *module) {
    was_the_latest = current_module == module;
    real_dispose(module);
}

static void faulty_emit(struct job *job) {
    current_module = job->module;
    emit(job);
    if (current_module != job->module) corrupt(job);
}
