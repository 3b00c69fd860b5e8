/* One target machine, kept in a static, emits every module. */
#include "guard.h"

#include <pthread.h>

int LLVMGetTargetFromTriple(const char *, void **, char **);
void *LLVMCreateTargetMachine(void *, const char *, const char *, const char *, int, int, int);

static pthread_once_t once = PTHREAD_ONCE_INIT;
static void *volatile cached_machine;

static void create(void) {
    void *target;
    LLVMGetTargetFromTriple("nvptx64-nvidia-cuda", &target, NULL);
    cached_machine = LLVMCreateTargetMachine(target, "nvptx64-nvidia-cuda", "sm_70", "", 2, 0, 0);
}

static void faulty_emit(struct job *job) {
    pthread_once(&once, create);
    job->machine = cached_machine;
    lock();
    emit(job);
    unlock();
}
