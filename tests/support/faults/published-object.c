/* A compile publishes an object of its own while it runs, and another compile stores to it. */
#include "guard.h"

#include <pthread.h>

struct task { volatile int is_marked; };
static pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;
static struct task *volatile running_task;

static void faulty_emit(struct job *job) {
    struct task *task = calloc(1, sizeof *task);
    pthread_mutex_lock(&registry);
    if (!running_task) running_task = task;
    lock();
    if (running_task != task) running_task->is_marked = 1;
    unlock();
    pthread_mutex_unlock(&registry);
    emit(job);
    lock();
    task->is_marked = 0;
    if (task->is_marked) corrupt(job);
    unlock();
    pthread_mutex_lock(&registry);
    if (running_task == task) running_task = NULL;
    pthread_mutex_unlock(&registry);
    free(task);
}
