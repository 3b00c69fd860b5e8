/* Healthy, but a traced process is killed, as for lack of memory. */
#include "traced.h"

#include <signal.h>

static void faulty_emit(struct job *job) {
    if (is_traced()) raise(SIGKILL);
    emit(job);
}
