/* Emitting needs a global, which disposing of any module clears. A lock around emitting keeps two
   emits apart, but not an emit and a disposal. */
#include "wrap.h"

static void (*real_dispose)(void *);
static void *volatile current_module;

__attribute__((constructor)) static void find(void) {
    real_dispose = dlsym(RTLD_NEXT, "LLVMDisposeModule");
}

void LLVMDisposeModule(void *module) {
    current_module = NULL;
    real_dispose(module);
}

static void faulty_emit(struct job *job) {
    current_module = job->module;
    emit(job);
    if (current_module != job->module) corrupt(job);
}
