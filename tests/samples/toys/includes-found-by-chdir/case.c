/* Fault: a compile moves to its source's folder to resolve a relative path, and then moves back.
 * Interleaving: A moves, B moves too, and A resolves its path in the folder of B.
 * State: the process's working directory is at fault.
 * Twin: one lock covers the whole visit. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void compile(Job *job, int safe) {
    char before[4096], folder[4096] = "";
    if (safe) pthread_mutex_lock(&lock);
    int moved = getcwd(before, sizeof before) && !chdir(is(job, "alpha") ? "/" : "/usr");
    add(job, moved && getcwd(folder, sizeof folder) ? hash(folder) : -1);
    add(job, moved && !chdir(before));
    if (safe) pthread_mutex_unlock(&lock);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
