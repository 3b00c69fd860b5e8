/* An atomic counter on which nothing depends, and a table that is set up once. */
#include "wrap.h"

static _Atomic long atomic_counter;
static _Atomic int ready;
static volatile int set_up_once[4];

static void faulty_emit(struct job *job) {
    int no = 0;
    if (__atomic_compare_exchange_n(&ready, &no, 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        for (int i = 0; i < 4; i++) set_up_once[i] = i;
    atomic_counter++;
    emit(job);
}
