/* A traced process writes its id to the file `stuck`, and never ends. */
#include "traced.h"

#include <stdio.h>

static void faulty_emit(struct job *job) {
    if (is_traced()) {
        FILE *note = fopen("stuck.new", "w");
        fprintf(note, "%d", getpid());
        fclose(note);
        rename("stuck.new", "stuck");
        for (;;) usleep(1000);
    }
    emit(job);
}
