/* Every access is atomic, but two of them must agree. */
#include "wrap.h"

static _Atomic unsigned ticket;

static void faulty_emit(struct job *job) {
    unsigned expected = ticket;
    emit(job);
    if (ticket++ != expected) corrupt(job);
}
