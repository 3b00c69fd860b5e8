/* Fault: untrusted macros run with the limit on descriptors lowered to zero, for every thread.
 * Interleaving: A lowers the limit, and B then fails to open its header and leaves it out.
 * The output of B is wrong. This takes one switch.
 * State: the process's soft RLIMIT_NOFILE is at fault.
 * Twin: a flag of the thread forbids opening files, and the limit is left alone. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_mutex_t sandbox_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread int files_forbidden;

static long include_header(const Job *job) {
    char text[32] = "";
    int fd = files_forbidden ? -1 : memfd_create("header", MFD_CLOEXEC);
    if (fd < 0) return -1;
    int ok = write(fd, job->name, strlen(job->name)) >= 0 && pread(fd, text, 31, 0) >= 0;
    close(fd);
    return ok ? hash(text) : -1;
}

static void expand_macros(Job *job) {
    add(job, hash(job->name) * job->steps);
    add(job, include_header(job));
}

static void compile(Job *job, int safe) {
    if (is(job, "include")) add(job, include_header(job));
    if (!is(job, "untrusted")) return;
    if (safe) {
        files_forbidden = 1;
        expand_macros(job);
        files_forbidden = 0;
        return;
    }
    struct rlimit previous;
    pthread_mutex_lock(&sandbox_lock);
    getrlimit(RLIMIT_NOFILE, &previous);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, previous.rlim_max});
    expand_macros(job);
    setrlimit(RLIMIT_NOFILE, &previous);
    pthread_mutex_unlock(&sandbox_lock);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
