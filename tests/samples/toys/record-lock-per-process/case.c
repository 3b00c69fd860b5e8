/* Fault: the staging file is guarded by a POSIX record lock, which does not exclude other threads.
 * Interleaving: A locks the file and writes its object, B is granted the lock too and writes over
 * it, and A links the object of B. The output of A is wrong. This takes one switch.
 * State: the record lock, which the whole process owns, and the file that it guards are at fault.
 * Twin: the lock belongs to the open file description. */
#define _GNU_SOURCE
#include "../toy.h"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static char staging[48];

static void set_up(void) {
    snprintf(staging, sizeof staging, "/proc/self/fd/%d", memfd_create("staging", MFD_CLOEXEC));
}

static void set_lock(int fd, int command, short type) {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET};
    while (fcntl(fd, command, &range) && errno == EINTR) {}
}

static void compile(Job *job, int safe) {
    if (!is(job, "object")) return;
    pthread_once(&once, set_up);
    int command = safe ? F_OFD_SETLKW : F_SETLKW;
    long object[2] = {hash(job->name), job->steps}, linked[2] = {0};
    int fd = open(staging, O_RDWR | O_CLOEXEC);
    set_lock(fd, command, F_WRLCK);
    if (pwrite(fd, object, sizeof object, 0) < 0) add(job, -1);
    if (pread(fd, linked, sizeof linked, 0) < 0) add(job, -2);
    set_lock(fd, command, F_UNLCK);
    close(fd);
    add(job, linked[0] + linked[1]);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
