/* The clocks as the compiler sees them. The harness shifts them, so that a cache can expire. */
#define _GNU_SOURCE
#include "agent.h"

#include <time.h>

#define CALLERS_TOLD_APART 2

bool has_written_files;
static i64 shift, shift_of_the_date;

/* The kernel stamps files with the real date, so a later one would make new files look stale. */
EXPORT void ptxstress_shift_clocks(i64 nanoseconds) {
    shift += nanoseconds, shift_of_the_date = has_written_files || has_children ? 0 : shift;
}

i64 shift_of(int clock) {
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE: return shift_of_the_date;
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_BOOTTIME: return shift;
    default: return 0;
    }
}

/* Called at `from`. The harness and the interpreter also read the clock, and do not count. */
u64 seen_time(u64 from, int clock, u64 real) {
    u64 place = scratch->caller & FOR_PYTHON ? python_stack_hash(CALLERS_TOLD_APART) : from;
    if (place && current->job) report->clock_readers |= 1ull << mix(0, place) % 64;
    return real + shift_of(clock);
}
