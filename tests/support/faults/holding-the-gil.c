/* Touches a global in a function that ptxstress calls without giving up the GIL. */
#include "wrap.h"

static volatile long calls;
static const char *(*real_get_target)(void *);

__attribute__((constructor)) static void find(void) {
    real_get_target = dlsym(RTLD_NEXT, "LLVMGetTarget");
}

const char *LLVMGetTarget(void *module) {
    calls++;
    return real_get_target(module);
}

static void faulty_emit(struct job *job) { emit(job); }
