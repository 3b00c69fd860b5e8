/* Once two threads are inside together, every thread sleeps for ever. */
#include "wrap.h"

#include <unistd.h>

static _Atomic int inside, stuck;

static void faulty_emit(struct job *job) {
    if (++inside > 1) stuck = 1;
    usleep(5000);
    while (stuck) pause();
    emit(job);
    inside--;
}
