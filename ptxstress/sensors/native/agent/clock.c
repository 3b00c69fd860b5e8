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
#define LEAST_SHIFT (i64)(SECOND / 50) /* each one costs a tick, and a warm-up asks for many */

static i64 shift;

/* From the real date `began` on, the shift was this. */
static struct Era {
    u64 began;
    i64 shift;
} eras[256];
static u64 latest;

static struct Era *era(u64 number) { return &eras[number % COUNT(eras)]; }

/* Files get their dates from the coarse clock, so an era begins at its next tick. */
EXPORT void ptxstress_shift_clocks(i64 length) {
    if (IN(length, -LEAST_SHIFT, LEAST_SHIFT)) return;
    shift += length;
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
static void note_reader(u64 from) {
    static u64 readings;
    u64 place = scratch->caller & FOR_PYTHON ? python_stack_hash(CALLERS_TOLD_APART) : from;
    if (place && current->job) {
        readings = report->clock_readers ? MIN(readings + 1, READINGS_TOLD_APART) : 0;
        report->clock_readers |= 1ull << mix(readings, place) % 64;
    }
}

u64 seen_time(u64 from, int clock, u64 real) { return note_reader(from), real + shift_of(clock); }

/* ---- The processor's cycle counter ---- */

#define RDTSC 0x31

static struct Reading {
    u64 cycles, time;
} first_reading;

/* Both at one moment. Of several tries it takes the quickest, which nothing has interrupted. */
static struct Reading read_both(void) {
    struct Reading best = {0};
    for (u64 n = 0, least = -1ull; n < 8; n++) {
        u64 before = __builtin_ia32_rdtsc(), time = nanoseconds(CLOCK_MONOTONIC_RAW);
        u64 length = __builtin_ia32_rdtsc() - before;
        if (length < least) least = length, best = (struct Reading){before + length / 2, time};
    }
    return best;
}

void start_clocks(void) { first_reading = read_both(); }

/* The shift in cycles. The rate is measured once, so that the counter never goes back. */
static i64 shift_in_cycles(void) {
    static u64 per_second;
    if (shift && !per_second) {
        struct Reading now = read_both();
        u64 microseconds = (now.time - first_reading.time) / 1000;
        u64 cycles = now.cycles - first_reading.cycles;
        per_second =
            cycles / microseconds * 1000000 + cycles % microseconds * 1000000 / microseconds;
    }
    return shift / (i64)SECOND * (i64)per_second +
           shift % (i64)SECOND * (i64)per_second / (i64)SECOND;
}

/* The kernel's own code for clocks reads the counter too, and must get the real one. */
bool reads_cycles(u64 pc, const struct Instruction *in) {
    bool is_rdtscp = in->opcode == 1 && ((const u8 *)pc)[in->modrm_at] == 0xf9;
    return in->map == 1 && !in->is_vex && (in->opcode == RDTSC || is_rdtscp) &&
           !(flags_at(pc) & (UNSEEN | RUNTIME | LOADER));
}

void on_reading_cycles(const struct Site *site) {
    struct Instruction in;
    decode(site->pc, &in), note_reader(site->pc);
    u32 core;
    u64 cycles = in.opcode == RDTSC ? __builtin_ia32_rdtsc() : __builtin_ia32_rdtscp(&core);
    cycles += shift_in_cycles();
    cpu.rax = (u32)cycles, cpu.rdx = cycles >> 32, cpu.rip += in.length;
    if (in.opcode != RDTSC) cpu.rcx = core;
}

/* ---- The kernel's times ---- */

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
