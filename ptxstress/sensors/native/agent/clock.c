/* The clocks as the compiler sees them. The harness shifts them, so that a cache can expire.
 *
 * The kernel keeps the real time. So deadlines are converted on their way to it, and the dates of
 * files on their way back. A file thus ages along with the clocks.
 */
#define _GNU_SOURCE
#include "agent.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#define CALLERS_TOLD_APART 2
#define READINGS_TOLD_APART 8
#define ERA_PRECISION (i64)(SECOND / 10)

static i64 shift;

/* From the real date `began` on, the shift was about this. */
static struct Era {
    u64 began;
    i64 shift;
} eras[256];
static u64 latest;

static struct Era *era(u64 number) { return &eras[number % COUNT(eras)]; }

/* Files get their dates from the coarse clock, so an era begins at its next tick. */
EXPORT void ptxstress_shift_clocks(i64 length) {
    shift += length;
    if (IN(shift - era(latest)->shift, -ERA_PRECISION, ERA_PRECISION)) return;
    u64 began = nanoseconds(CLOCK_REALTIME);
    while (nanoseconds(CLOCK_REALTIME_COARSE) < began) __asm__ volatile("");
    *era(++latest) = (struct Era){began, shift};
}

i64 shift_of(int clock) {
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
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

i64 set_timer(void) {
    if (!(cpu.rsi & TIMER_ABSTIME && cpu.rdx))
        return KERNEL(cpu.rax, cpu.rdi, cpu.rsi, cpu.rdx, cpu.r10);
    struct itimerspec real = *(const struct itimerspec *)cpu.rdx;
    i64 end = (i64)length_of(real.it_value);
    if (end && shift) real.it_value = time_of(MAX(end - shift, 1));
    return KERNEL(cpu.rax, cpu.rdi, cpu.rsi, &real, cpu.r10);
}

/* A date in the future is not the kernel's. The compiler has set it, by the clock that it sees. */
static void shift_dates(struct timespec *dates, u64 count) {
    for (struct timespec *date = dates; latest && date < dates + count; date++) {
        u64 real = length_of(*date), number = latest;
        while (number && latest - number < COUNT(eras) && real < era(number)->began) number--;
        if (number && real <= nanoseconds(CLOCK_REALTIME))
            *date = time_of(real + era(number)->shift);
    }
}

void shift_file_dates(u64 call) {
    if (call == SYS_statx) shift_dates((void *)&((struct statx *)cpu.r8)->stx_atime, 4);
    else shift_dates(&((struct stat *)(call == SYS_newfstatat ? cpu.rdx : cpu.rsi))->st_atim, 3);
}
