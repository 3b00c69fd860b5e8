/* The clocks as the compiler sees them. The harness shifts them, so that a cache can expire.
 *
 * The kernel keeps the real time. So deadlines are converted on their way to it, and the dates of
 * new files on their way back.
 */
#define _GNU_SOURCE
#include "agent.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#define CALLERS_TOLD_APART 2
#define READINGS_TOLD_APART 8
#define EARLIEST_DATE (1000000000 * SECOND) /* no machine has been up for so long */

bool has_written_files;
static i64 shift, shift_of_the_date;
static u64 date_shifted_at;

/* The date stays where it is once there are files, so that each of them keeps one age. */
EXPORT void ptxstress_shift_clocks(i64 length) {
    shift += length;
    if (has_written_files || has_children) shift_of_the_date = MAX(shift_of_the_date, 0);
    else shift_of_the_date = shift, date_shifted_at = nanoseconds(CLOCK_REALTIME_COARSE);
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
    static u64 readings;
    u64 place = scratch->caller & FOR_PYTHON ? python_stack_hash(CALLERS_TOLD_APART) : from;
    if (place && current->job) {
        readings = report->clock_readers ? MIN(readings + 1, READINGS_TOLD_APART) : 0;
        report->clock_readers |= 1ull << mix(readings, place) % 64;
    }
    return real + shift_of(clock);
}

static u64 length_of(struct timespec time) { return time.tv_sec * SECOND + time.tv_nsec; }
static struct timespec time_of(u64 length) {
    return (struct timespec){length / SECOND, length % SECOND};
}

/* The call does not say which clock its timer has, but the size of the deadline does. */
i64 set_timer(void) {
    if (!(cpu.rsi & TIMER_ABSTIME && cpu.rdx))
        return KERNEL(cpu.rax, cpu.rdi, cpu.rsi, cpu.rdx, cpu.r10);
    struct itimerspec real = *(const struct itimerspec *)cpu.rdx;
    i64 end = (i64)length_of(real.it_value);
    i64 by = shift_of(end < (i64)EARLIEST_DATE ? CLOCK_MONOTONIC : CLOCK_REALTIME);
    if (end && by) real.it_value = time_of(MAX(end - by, 1));
    return KERNEL(cpu.rax, cpu.rdi, cpu.rsi, &real, cpu.r10);
}

/* Moves those of the dates that the kernel has given since the shift. */
static void shift_dates(struct timespec *dates, u64 count) {
    for (struct timespec *date = dates; shift_of_the_date > 0 && date < dates + count; date++)
        if (IN(length_of(*date), date_shifted_at, nanoseconds(CLOCK_REALTIME)))
            *date = time_of(length_of(*date) + shift_of_the_date);
}

void shift_file_dates(u64 call) {
    if (call == SYS_statx) shift_dates((void *)&((struct statx *)cpu.r8)->stx_atime, 4);
    else shift_dates(&((struct stat *)(call == SYS_newfstatat ? cpu.rdx : cpu.rsi))->st_atim, 3);
}
