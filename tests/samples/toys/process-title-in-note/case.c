/* Fault: a compile shows its unit in the process's name, and the debug note reads the name back.
 * Interleaving: A sets the name and stops. B sets the name and stops, and A writes the name of B
 * into its note. The output of A is wrong. This takes two switches.
 * State: the process's name in /proc/self/comm is at fault.
 * Twin: each compile names its own thread instead. */
#define _GNU_SOURCE
#include "../toy.h"
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void get_title(const char *path, char title[32]) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, title, 31);
    if (size < 1) abort();
    title[size - 1] = 0;
    close(fd);
}

static void set_title(const char *path, const char *title) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (write(fd, title, strlen(title)) < 0) abort();
    close(fd);
}

static void compile(Job *job, int safe) {
    const char *path = safe ? "/proc/thread-self/comm" : "/proc/self/comm";
    char previous[32], title[32];
    get_title(path, previous);
    set_title(path, job->name);
    if (is(job, "debug")) {
        get_title(path, title);
        add(job, hash(title));
    }
    set_title(path, previous);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
