/* Emitting needs a global, which parsing clears if the module has `rare` in a name. A lock around
   emitting cures the race between all other modules. */
#include "wrap.h"

static int (*real_parse)(void *, void *, void **, char **);
static void *volatile current_module;

__attribute__((constructor)) static void find(void) {
    real_parse = dlsym(RTLD_NEXT, "LLVMParseIRInContext");
}

int LLVMParseIRInContext(void *context, void *buffer, void **module, char **message) {
    if (memmem(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer), "rare", 4)) current_module = NULL;
    return real_parse(context, buffer, module, message);
}

static void faulty_emit(struct job *job) {
    current_module = job->module;
    emit(job);
    if (current_module != job->module) corrupt(job);
}
