/* Fault: a kernel's name passes through one static buffer.
 * Interleaving: B copies its name there before A has read its own back.
 * Like a GPU's driver, the first compile starts a thread, names it through /proc, and opens a
 * device that no fork can use.
 * Twin: one lock covers the buffer. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <unistd.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static pid_t owner;
char name[32];

static void *watch_the_device(void *unused) {
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&own);
    for (;;) pthread_cond_wait(&never, &own);
}

static void open_the_device(void) {
    pthread_t thread;
    pthread_create(&thread, 0, watch_the_device, 0);
    if (!pthread_setname_np(thread, "device")) owner = getpid();
}

static void compile(Job *job, int safe) {
    pthread_once(&once, open_the_device);
    add(job, owner == getpid());
    if (safe) pthread_mutex_lock(&lock);
    strcpy(name, job->name);
    add(job, hash(name));
    if (safe) pthread_mutex_unlock(&lock);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
