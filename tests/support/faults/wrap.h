/* Wraps a healthy LLVM. Each fault defines `faulty_emit`, and calls `emit` for the real work. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

struct job { void *machine, *module; int type; char **message; void **buffer; int failed; };

const char *LLVMGetBufferStart(void *);
size_t LLVMGetBufferSize(void *);
void LLVMDisposeMemoryBuffer(void *);
void *LLVMCreateMemoryBufferWithMemoryRangeCopy(const char *, size_t, const char *);

static int (*real_emit)(void *, void *, int, char **, void **);
static void faulty_emit(struct job *job);

__attribute__((constructor)) static void find_real_emit(void) {
    real_emit = dlsym(RTLD_NEXT, "LLVMTargetMachineEmitToMemoryBuffer");
}

int LLVMTargetMachineEmitToMemoryBuffer(void *machine, void *module, int type, char **message,
                                        void **buffer) {
    struct job job = {machine, module, type, message, buffer, 0};
    faulty_emit(&job);
    return job.failed;
}

static inline void emit(struct job *job) {
    job->failed = real_emit(job->machine, job->module, job->type, job->message, job->buffer);
}

static inline const char *text(struct job *job) { return LLVMGetBufferStart(*job->buffer); }
static inline size_t length(struct job *job) { return LLVMGetBufferSize(*job->buffer); }

static inline int holds(struct job *job, const char *word) {
    return !job->failed && memmem(text(job), length(job), word, strlen(word));
}

static inline void replace(struct job *job, const char *bytes, size_t size) {
    void *buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes, size, "");
    LLVMDisposeMemoryBuffer(*job->buffer);
    *job->buffer = buffer;
}

static inline void append(struct job *job, const char *tail) {
    if (job->failed) return;
    size_t size = length(job) + strlen(tail);
    char *both = malloc(size);
    memcpy(mempcpy(both, text(job), length(job)), tail, strlen(tail));
    replace(job, both, size);
    free(both);
}

/* Makes the output invalid. */
static inline void corrupt(struct job *job) {
    append(job, ".visible .entry broken_()\n{\n.reg .b64 %rd<2>;\nmov.u64 %rd1, missing_;\nret;\n}\n");
}

/* Makes the output different, and leaves it valid. */
static inline void alter(struct job *job) { append(job, ".visible .entry extra_()\n{\nret;\n}\n"); }
