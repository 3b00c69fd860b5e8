/* Gives other valid code in every process and every compile, and has a harmless counter. */
#include "wrap.h"

#include <stdio.h>
#include <sys/random.h>

static volatile long plain_counter;

static void faulty_emit(struct job *job) {
    char line[64];
    unsigned number;
    plain_counter++;
    emit(job);
    getrandom(&number, sizeof number, 0);
    snprintf(line, sizeof line, ".visible .global .u32 salt_ = %u;\n", number);
    append(job, line);
}
