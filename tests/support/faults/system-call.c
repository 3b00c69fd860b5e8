/* A global that only the kernel writes. If the call fails, the output is broken. */
#include "wrap.h"

#include <sys/random.h>

static unsigned long noise;

static void faulty_emit(struct job *job) {
    emit(job);
    if (getrandom(&noise, sizeof noise, 0) != sizeof noise) corrupt(job);
}
