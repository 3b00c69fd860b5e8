/* Stand-ins for the functions for memory, locks, threads, clocks and libraries.
 *
 * A lock's stand-in tells the agent of the operation and calls the real function, whose own
 * accesses are not logged. Other locks, such as home-made ones and semaphores, are seen through
 * their atomic accesses.
 */
#include "agent.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>

#define FROM ((u64)__builtin_return_address(0) - 1)
#define ORIGINAL_OF(name) ((Function)(stand_ins[NUMBER_##name].original | ORIGINAL))

typedef int (*Function)(void *, void *, void *, void *);

/* Each row has a symbol, and the function that stands in for it. */
#define STAND_INS(X) \
    X(malloc, plain) X(calloc, zeroed) X(realloc, resized) X(free, freed) \
    X(posix_memalign, posix_aligned) X(memalign, aligned) X(aligned_alloc, aligned) \
    X(valloc, paged) X(pvalloc, paged) X(malloc_usable_size, usable_size) \
    X(free_sized, freed) X(free_aligned_sized, freed) \
    LOCKS(LOCK_ROW) WAITS(LOCK_ROW) \
    X(pthread_spin_lock, spin_lock) X(pthread_spin_unlock, spin_unlock) \
    X(pthread_once, once) X(pthread_create, create) X(pthread_join, join) \
    X(__cxa_guard_acquire, guard_acquire) X(__cxa_guard_release, guard_release) \
    X(__cxa_guard_abort, guard_abort) X(getenv, get_variable) \
    X(clock_gettime, get_time) X(gettimeofday, get_time_of_day) X(time, get_seconds) \
    X(PyEval_RestoreThread, take_gil) \
    X(dlopen, dlopen_) X(dlclose, dlclose_) X(dlsym, dlsym_) X(dlvsym, dlvsym_)

#define LOCKS(Y) \
    Y(pthread_mutex_lock, ACQUIRE, 0) Y(pthread_mutex_timedlock, ACQUIRE, IS_TRY) \
    Y(pthread_mutex_clocklock, ACQUIRE, IS_TRY) Y(pthread_mutex_trylock, ACQUIRE, IS_TRY) \
    Y(pthread_rwlock_wrlock, ACQUIRE, 0) Y(pthread_rwlock_timedwrlock, ACQUIRE, IS_TRY) \
    Y(pthread_rwlock_clockwrlock, ACQUIRE, IS_TRY) Y(pthread_rwlock_trywrlock, ACQUIRE, IS_TRY) \
    Y(pthread_rwlock_rdlock, SHARE, 0) Y(pthread_rwlock_timedrdlock, SHARE, IS_TRY) \
    Y(pthread_rwlock_clockrdlock, SHARE, IS_TRY) Y(pthread_rwlock_tryrdlock, SHARE, IS_TRY) \
    Y(pthread_spin_trylock, ACQUIRE, IS_TRY) \
    Y(pthread_mutex_unlock, RELEASE, 0) Y(pthread_rwlock_unlock, RELEASE, 0) \
    Y(pthread_cond_signal, SIGNAL, 0) Y(pthread_cond_broadcast, SIGNAL, 0)

#define WAITS(Y) \
    Y(pthread_cond_wait, WAIT, 0) Y(pthread_cond_timedwait, WAIT, 0) \
    Y(pthread_cond_clockwait, WAIT, 0)

#define NUMBER(name, function) NUMBER_##name,
#define LOCK_ROW(name, kind, flags) NUMBER(name, _)
enum { STAND_INS(NUMBER) STAND_IN_COUNT };
#undef LOCK_ROW

static struct {
    const char *name;
    void *function;
    u64 original;
} stand_ins[STAND_IN_COUNT];

/* ---- Memory ---- */

static void *plain(u64 size) { return allocate(size, 0, false); }
static void *aligned(u64 alignment, u64 size) { return allocate(size, alignment, false); }
static void *paged(u64 size) { return allocate(MAX(size, ROUND_UP(size, PAGE)), PAGE, false); }
static void *resized(void *old, u64 size) { return reallocate(old, size, FROM); }
static void freed(void *pointer) { release(pointer, FROM); }

static void *zeroed(u64 count, u64 size) {
    return __builtin_mul_overflow(count, size, &size) ? NULL : allocate(size, 0, true);
}

/* A stand-in's own accesses are not checked, so it announces a store into its caller's memory. */
static void store(u64 from, void **place, void *value) {
    if (!(scratch->caller & FOR_PYTHON))
        ptxstress_request(BEFORE_STORE, (u64)place, sizeof *place, from, 0);
    *(void *volatile *)place = value;
}

static int posix_aligned(void **result, u64 alignment, u64 size) {
    void *block = allocate(size, alignment, false);
    return block ? (store(FROM, result, block), 0) : ENOMEM;
}

/* ---- Locks ---- */

static void before(u64 from, void *object, enum Kind kind) {
    ptxstress_request(BEFORE_OPERATION, from, (u64)object, kind, 0);
}

static void note(u64 from, void *object, int kind, u8 flags) {
    ptxstress_request(OPERATION, from, (u64)object, kind, flags);
}

static int quietly(Function original, void *a, void *b, void *c, void *d) {
    struct Thread *self = *(struct Thread *volatile *)&current;
    self->quiet++;
    int result = original(a, b, c, d);
    self->quiet--;
    return result;
}

/* Python's locks are not the compiler's, and neither are those inside the loader or a stand-in. */
static bool is_unseen(u64 from) {
    return scratch->caller & FOR_PYTHON || current->quiet || flags_at(from) & LOADER;
}

/* pthread_cond_wait returns with the mutex held, but another thread could have got it first. So the
 * woken thread unlocks and locks it again, and a schedule can preempt in between. */
static void take_again(u64 from, void *mutex) {
    scratch->caller = 0; /* the site number is stale if the cache was emptied during the wait */
    quietly(ORIGINAL_OF(pthread_mutex_unlock), mutex, 0, 0, 0);
    before(from, mutex, ACQUIRE);
    quietly(ORIGINAL_OF(pthread_mutex_lock), mutex, 0, 0, 0);
    note(from, mutex, ACQUIRE, IS_AFTER_WAIT);
}

static int operate(Function original, enum Kind kind, u8 flags, u64 from, void *object, void *b,
                   void *c, void *d) {
    if (is_unseen(from)) return quietly(original, object, b, c, d);
    before(from, object, kind);
    if (kind != ACQUIRE && kind != SHARE) note(from, object, kind, 0);
    if (kind == WAIT) note(from, b, RELEASE, 0);
    int result = quietly(original, object, b, c, d);
    if (kind == WAIT) take_again(from, b);
    if (kind == ACQUIRE || kind == SHARE)
        note(from, object, result && result != EOWNERDEAD ? TRY_FAILED : kind, flags);
    return result;
}

#define DEFINE(name, kind, flags) \
    static int name##_(void *a, void *b, void *c, void *d) { \
        return operate(ORIGINAL_OF(name), kind, flags, FROM, a, b, c, d); \
    }
LOCKS(DEFINE)
WAITS(DEFINE)

/* Waits on a futex in place of spinning, so the scheduler wakes the thread once the lock is
 * free. */
static int take_spin_lock(void *lock, void *b, void *c, void *d) {
    while (ORIGINAL_OF(pthread_spin_trylock)(lock, b, c, d))
        KERNEL(SYS_futex, lock, FUTEX_WAIT, *(volatile u32 *)lock);
    return 0;
}

static int free_spin_lock(void *lock, void *b, void *c, void *d) {
    ORIGINAL_OF(pthread_spin_unlock)(lock, b, c, d);
    KERNEL(SYS_futex, lock, FUTEX_WAKE, INT32_MAX);
    return 0;
}

static int spin_lock(void *lock) {
    return operate(take_spin_lock, ACQUIRE, 0, FROM, lock, 0, 0, 0);
}
static int spin_unlock(void *lock) {
    return operate(free_spin_lock, RELEASE, 0, FROM, lock, 0, 0, 0);
}

/* ---- Set-up that runs once ---- */

static void run_initialiser(void) {
    struct Thread *self = current;
    void *flag = self->once;
    u64 from = self->wanted_at;
    void (*initialiser)(void) = self->initialiser;
    self->quiet--;
    note(from, flag, ONCE_BEGIN, 0);
    initialiser();
    note(from, flag, RELEASE, 0);
    self->quiet++;
}

static int once(void *flag, void (*initialiser)(void)) {
    if (is_unseen(FROM)) return ORIGINAL_OF(pthread_once)(flag, initialiser, 0, 0);
    before(FROM, flag, ONCE_BEGIN);
    current->once = flag, current->initialiser = initialiser;
    int result = quietly(ORIGINAL_OF(pthread_once), flag, run_initialiser, 0, 0);
    note(FROM, flag, ONCE_PASSED, 0);
    return result;
}

/* The bytes of a C++ static's guard. The ABI defines the first, and leaves the second to us. */
enum { IS_DONE, IS_BUSY };

static int guard_acquire(volatile u8 *guard) {
    before(FROM, (void *)guard, ONCE_BEGIN);
    while (guard[IS_BUSY]) KERNEL(SYS_futex, guard, FUTEX_WAIT, *(volatile u32 *)guard);
    bool is_first = !guard[IS_DONE];
    if (is_first) __atomic_exchange_n(&guard[IS_BUSY], true, __ATOMIC_SEQ_CST); /* a fence */
    note(FROM, (void *)guard, is_first ? ONCE_BEGIN : ONCE_PASSED, 0);
    return is_first;
}

static void end_guard(volatile u8 *guard, u64 from, bool is_done) {
    note(from, (void *)guard, RELEASE, 0);
    if (is_done) note(from, (void *)guard, ONCE_PASSED, IS_GUARD);
    guard[IS_DONE] = is_done, guard[IS_BUSY] = false;
    KERNEL(SYS_futex, guard, FUTEX_WAKE, INT32_MAX);
}

static void guard_release(volatile u8 *guard) { end_guard(guard, FROM, true); }
static void guard_abort(volatile u8 *guard) { end_guard(guard, FROM, false); }

/* ---- Threads. What the C library does to start and to end one is not logged. ---- */

struct Start {
    void *(*function)(void *);
    void *argument;
};

static void *run_thread(struct Start *start) {
    struct Thread *self = current;
    struct Start copy = *start;
    release(start, 0);
    self->quiet = 0;
    void *result = copy.function(copy.argument);
    self->quiet = 1;
    return result;
}

static int create(void **thread, void *attributes, void *(*function)(void *), void *argument) {
    /* Install the sensor in a Python program here, where it has started up and holds the GIL. */
    bool is_pythons = is_program && run_python && scratch->caller & FOR_PYTHON;
    u64 work = scratch->work; /* installing the sensor does not count as the program's work */
    if (is_pythons && !current->python.depth && run_python(report->orders.python_source))
        ptxstress_request(PYTHON_UNFIT, 0, 0, 0, 0);
    scratch->work = work;
    struct Start *start = allocate(sizeof *start, 0, false);
    if (!start) return EAGAIN;
    *start = (struct Start){function, argument};
    store(FROM, thread, start); /* logged in place of the C library's unseen store of the id */
    return quietly(ORIGINAL_OF(pthread_create), thread, attributes, run_thread, start);
}

static int join(void *thread, void **result) {
    /* A wait with a lock held is a place to preempt. */
    if (!is_unseen(FROM) && current->held_count) {
        void *lock = (void *)(current->held[current->held_count - 1] & ~IS_A_SET_UP);
        before(FROM, lock, WAIT), note(FROM, lock, WAIT, 0);
    }
    void *value;
    int error = quietly(ORIGINAL_OF(pthread_join), thread, &value, 0, 0);
    if (result && !error) store(FROM, result, value);
    return error;
}

/* ---- The environment, which Python's code may change ---- */

static char *get_variable(const char *name) {
    if (current->python.pc) ptxstress_request(PYTHON_GETENV, 0, (u64)name, 0, 0);
    return ((char *(*)(const char *))(stand_ins[NUMBER_getenv].original | ORIGINAL))(name);
}

/* ---- The GIL ---- */

/* Python's own extension modules, such as sqlite3, let other threads run in the middle of a call,
 * and their accesses are not seen. So each place where one takes the GIL back is a switch point.
 * The call's own accesses still belong to the point before it. */
static void take_gil(void *state) {
    struct Thread *self = current;
    if (self->python.is_in_a_call && flags_at(FROM) & PYTHON) {
        u64 point = self->python.point, hit = self->python.hit;
        if (ptxstress_request(PYTHON_POINT, 0, 1 + FROM % PAGE, 0, 0) == IS_PREEMPTED)
            ptxstress_request(PYTHON_STEP, 0, 0, 0, 0);
        self->python.point = point, self->python.hit = (u32)hit;
    }
    ORIGINAL_OF(PyEval_RestoreThread)(state, 0, 0, 0);
}

/* ---- Clocks ---- */

/* Reads a clock, and stores its seconds and then its fraction in that `unit` of nanoseconds. */
static int read_clock(u64 from, u64 clock, void **result, u64 unit) {
    struct timespec now;
    int error = ORIGINAL_OF(clock_gettime)((void *)clock, &now, 0, 0);
    if (error || !result) return error;
    u64 time = seen_time(from, (int)clock, now.tv_sec * SECOND + now.tv_nsec);
    store(from, result, (void *)(time / SECOND));
    return store(from, result + 1, (void *)(time % SECOND / unit)), 0;
}

static int get_time(u64 clock, void **now) { return read_clock(FROM, clock, now, 1); }

static int get_time_of_day(void **now, void *zone) {
    if (zone) ORIGINAL_OF(gettimeofday)(0, zone, 0, 0);
    return read_clock(FROM, CLOCK_REALTIME, now, 1000);
}

static void *get_seconds(void **result) {
    void *now[2];
    read_clock(FROM, CLOCK_REALTIME_COARSE, now, 1);
    if (result) store(FROM, result, now[0]);
    return now[0];
}

/* ---- The loader's list of libraries ---- */

typedef void *(*LoaderFunction)(void *, void *, void *);

/* The real function looks at its return address to learn who calls, so this must be a jump. */
#define OF_THE_LOADER(name, use) \
    static void *name##_(void *a, void *b, void *c) { \
        if (!is_unseen(FROM)) ptxstress_request(BEFORE_LOADER_CALL, FROM, use, 0, 0); \
        LoaderFunction original = (LoaderFunction)(stand_ins[NUMBER_##name].original | ORIGINAL); \
        __attribute__((musttail)) return original(a, b, c); \
    }
OF_THE_LOADER(dlopen, ATOMIC)
OF_THE_LOADER(dlclose, ATOMIC)
OF_THE_LOADER(dlsym, READ)
OF_THE_LOADER(dlvsym, READ)

/* ---- The table ---- */

#define ROW(name, function) {#name, function, 0},
#define LOCK_ROW(name, kind, flags) ROW(name, name##_)
static typeof(stand_ins) stand_ins = {STAND_INS(ROW)};

EXPORT const char *ptxstress_stand_in(u64 number) {
    return number < STAND_IN_COUNT ? stand_ins[number].name : NULL;
}

void redirect_to_stand_in(u64 number, u64 pc) {
    redirect(pc, stand_ins[number].function);
    stand_ins[number].original = pc;
    if (number == NUMBER_malloc_usable_size)
        original_usable_size = (u64 (*)(void *))(pc | ORIGINAL);
}
