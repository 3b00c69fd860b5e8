/* Every compile counts. Only one with "rare" in its output reads the count, and twice. */
#include "wrap.h"

static volatile long compiles;

static void faulty_emit(struct job *job) {
    emit(job);
    compiles++;
    if (holds(job, "rare") && compiles != compiles) corrupt(job);
}
