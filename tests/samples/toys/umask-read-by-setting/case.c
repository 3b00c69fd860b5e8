/* Fault: a compile learns the umask by changing it and putting it back.
 * Interleaving: A changes the umask, and B takes the changed one for the user's.
 * State: the process's umask is at fault.
 * Twin: one lock covers both calls. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <sys/stat.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void compile(Job *job, int safe) {
    if (safe) pthread_mutex_lock(&lock);
    mode_t mask = umask(0753);
    umask(mask);
    if (safe) pthread_mutex_unlock(&lock);
    add(job, mask);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
