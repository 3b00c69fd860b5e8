/* Once an output held "poison", later ones that hold "victim" are changed, and valid. */
#include "wrap.h"

static _Atomic int poisoned;

static void faulty_emit(struct job *job) {
    emit(job);
    if (poisoned && holds(job, "victim")) alter(job);
    if (holds(job, "poison")) poisoned = 1;
}
