/* The first compile of a process says that a table is ready, and then fills it. */
#include "guard.h"

static volatile int is_ready, table_entry;

static void faulty_emit(struct job *job) {
    emit(job);
    lock();
    if (!is_ready) {
        is_ready = 1;
        table_entry = 42;
    }
    unlock();
    if (table_entry != 42) corrupt(job);
}
