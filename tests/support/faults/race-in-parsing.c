/* The race is over before emitting begins, so a lock around emitting does not cure it. */
#include "wrap.h"

static int (*real_parse)(void *, void *, void **, char **);
static void *volatile parsing_context;
static __thread int is_confused;

__attribute__((constructor)) static void find(void) {
    real_parse = dlsym(RTLD_NEXT, "LLVMParseIRInContext");
}

int LLVMParseIRInContext(void *context, void *buffer, void **module, char **message) {
    parsing_context = context;
    is_confused = parsing_context != context;
    return real_parse(context, buffer, module, message);
}

static void faulty_emit(struct job *job) {
    emit(job);
    if (is_confused) corrupt(job);
}
