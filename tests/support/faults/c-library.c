/* The state is the C library's own: where `strtok` goes on. */
#include "guard.h"

static void faulty_emit(struct job *job) {
    char words[] = "one two";
    emit(job);
    lock();
    strtok(words, " ");
    if (strtok(NULL, " ") != words + 4) corrupt(job);
    unlock();
}
