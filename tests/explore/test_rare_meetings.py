"""Races that need two particular modules, where other modules would have the same conflicts."""

from string import ascii_letters

import pytest

from ptxstress.explore.locate import locate
from tests.support.marks import slow_but

BUSY_PATH = r"""
#include <stdatomic.h>

static pthread_mutex_t spare_lock;
static volatile long scratch, spare;
static atomic_int users;
static void lock_spare(int is_wanted) { if (is_wanted) pthread_mutex_lock(&spare_lock); }
static void unlock_spare(int is_wanted) { if (is_wanted) pthread_mutex_unlock(&spare_lock); }

/* Module "r" only uses `spare` when another compile is under way. Module "w" always does. */
static void compile_toy(Job *job) {
    long value = hash(job->name), other_users = users++, seen = value;
    if (is(job, "r") && IS_BUSY) {
        lock_spare(1), DETOUR, unlock_spare(1);
    } else {
        pthread_mutex_lock(&mutex), scratch = value;
        if (is(job, "w"))
            lock_spare(IS_FIXED), spare = value, seen = spare, spare = 0, unlock_spare(IS_FIXED);
        pthread_mutex_unlock(&mutex);
    }
    users--, add(job, seen);
}
"""
IS_BUSY = {
    "trylock": "(pthread_mutex_trylock(&mutex) || pthread_mutex_unlock(&mutex))",
    "count": "other_users",
}
DETOURS = {"writes": "spare = 0", "reads": "seen += spare"}
SAME_CODE = r"""
static volatile long scratch, spare;
__attribute__((noipa)) static void use(Job *job, volatile long *buffer) {
    *buffer = hash(job->name), add(job, *buffer);
}

/* The same instructions write `scratch` or, when the lock is taken, `spare`. */
static void compile_toy(Job *job) {
    static pthread_mutex_t spare_lock;
    pthread_mutex_t *lock = &mutex;
    if (!is(job, "r")) pthread_mutex_lock(lock);
    else if (pthread_mutex_trylock(lock)) pthread_mutex_lock(lock = &spare_lock);
    use(job, lock == &mutex ? &scratch : &spare);
    if (is(job, "w") && IS_FIXED) pthread_mutex_lock(&spare_lock);
    if (is(job, "w")) spare = 1, add(job, spare);
    if (is(job, "w") && IS_FIXED) pthread_mutex_unlock(&spare_lock);
    pthread_mutex_unlock(lock);
}
"""
WRAPPING_COUNT = r"""
static volatile unsigned char marks[16];
static unsigned epoch;

/* Only some modules take an epoch. The 16th clears the marks of all. */
static void compile_toy(Job *job) {
    if (is(job, ".")) return;
    pthread_mutex_lock(&mutex);
    if (++epoch == 16) for (int n = 0; n < 16; n++) marks[n] = 0, epoch = 1;
    unsigned own = epoch;
    marks[own] = 1;
    if (!IS_FIXED) pthread_mutex_unlock(&mutex);
    add(job, marks[own]);
    if (IS_FIXED) pthread_mutex_unlock(&mutex);
}
"""
REPLACED_ENTRY = r"""
static struct { _Atomic long version, key, value; } buckets[8];

/* The third and the last module share a bucket. A reader forgets to check for an odd version. */
static void compile_toy(Job *job) {
    __typeof__(buckets[0]) *bucket = &buckets[job->steps < 8 ? job->steps : 2];
    long key = job->steps + 1, version = bucket->version;
    long found = bucket->key, value = bucket->value;
    if (found != key || version != bucket->version || (IS_FIXED && version % 2)) {
        pthread_mutex_lock(&mutex);
        bucket->version++, bucket->value = value = 17 * key, bucket->key = key, bucket->version++;
        pthread_mutex_unlock(&mutex);
    }
    add(job, value);
}
"""
MERGED_REQUESTS = r"""
static pthread_cond_t is_built = PTHREAD_COND_INITIALIZER;
static struct { volatile long key, waiting, value; } build;

/* A compile waits for one with the same key. The last two modules only seem to have the same. */
static void compile_toy(Job *job) {
    long key = (1L + job->steps / 2 + (IS_FIXED && is(job, "f"))) << 50;
    long value = key + is(job, "f");
    pthread_mutex_lock(&mutex);
    int is_mine = !build.key && !build.waiting;
    if (is_mine) build.key = key;
    else if (build.key == key) {
        for (build.waiting++; build.key;) pthread_cond_wait(&is_built, &mutex);
        value = build.value, build.waiting--;
    }
    pthread_mutex_unlock(&mutex);
    add(job, value);
    if (!is_mine) return;
    pthread_mutex_lock(&mutex);
    build.value = value, build.key = 0;
    pthread_cond_broadcast(&is_built), pthread_mutex_unlock(&mutex);
}
"""
LEFT_OVER = r"""
static __thread volatile long staged;

/* A compile that finds the lock taken leaves a mark on its thread, which only "r" looks at. */
static void compile_toy(Job *job) {
    if (is(job, "r")) add(job, staged);
    else if (pthread_mutex_trylock(&mutex)) staged = !IS_FIXED;
    else pthread_mutex_unlock(&mutex);
}
"""
BORROWED_OPTION = r"""
static pthread_mutex_t other_lock;
static volatile long plain;
static _Atomic long atomic;
static void lock(pthread_mutex_t *its) { if (IS_FIXED || its) pthread_mutex_lock(OWN(its)); }
static void unlock(pthread_mutex_t *its) { if (IS_FIXED || its) pthread_mutex_unlock(OWN(its)); }

/* Module "w" sets an option and puts it back. Every module reads it, but only "r" depends on it. */
static void compile_toy(Job *job) {
    long seen;
    if (is(job, "w")) lock(WRITER), OPTION = 3, seen = OPTION, OPTION = 0, unlock(WRITER);
    else lock(READER), seen = OPTION, unlock(READER);
    add(job, seen * is(job, "r"));
}
"""
WAYS_TO_BORROW = {
    "only-the-writer-locks": ("&mutex", "0", "plain"),
    "only-the-reader-locks": ("0", "&mutex", "plain"),
    "each-has-its-own-lock": ("&mutex", "&other_lock", "plain"),
    "neither-locks": ("0", "0", "plain"),
    "atomic-option": ("&mutex", "0", "atomic"),
}
HALF_FILLED = r"""
static volatile long is_ready, widths[2];

/* The flag is raised before the table is filled. Every module reads it, and only "r" uses it. */
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    int fills = !is_ready;
    is_ready = 1;
    if (!IS_FIXED) pthread_mutex_unlock(&mutex), pthread_mutex_lock(&mutex);
    if (fills) widths[0] = 32, widths[1] = 64;
    long width = widths[1];
    pthread_mutex_unlock(&mutex);
    add(job, width * is(job, "r"));
}
"""
SKIPPED_HINT = r"""
static volatile long hint = 4, compiles;

/* A compile that finds the lock taken does without the hint, which only matters to "r". */
static void compile_toy(Job *job) {
    long seen = IS_FIXED ? 4 : 0;
    if (!pthread_mutex_trylock(&mutex)) compiles++, seen = hint, pthread_mutex_unlock(&mutex);
    add(job, seen * is(job, "r"));
}
"""
REDEFINED_MACRO = r"""
static volatile long macro = 7;

/* Module "w" removes a definition and makes it anew. All modules read it, and only "r" uses it. */
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    if (is(job, "w")) {
        macro = 0;
        if (!IS_FIXED) pthread_mutex_unlock(&mutex), pthread_mutex_lock(&mutex);
        macro = 7;
    }
    long seen = macro;
    pthread_mutex_unlock(&mutex);
    add(job, seen * is(job, "r"));
}
"""
SWAPPED_HELPER = r"""
static long plain(long a, long b) { return 10 * a + b; }
static long swapped(long b, long a) { return 10 * a + b; }
static volatile struct { long is_swapped, (*call)(long, long); } helper = {0, plain};
static long uses;

/* The seventh use replaces the helper. Only "r" gives it two different arguments. */
static void compile_toy(Job *job) {
    if (is(job, ".")) return;
    pthread_mutex_lock(&mutex);
    if (++uses == 7) helper.is_swapped = 1, helper.call = swapped;
    pthread_mutex_unlock(&mutex), pthread_mutex_lock(&mutex);
    long is_swapped = helper.is_swapped;
    if (!IS_FIXED) pthread_mutex_unlock(&mutex), pthread_mutex_lock(&mutex);
    add(job, helper.call(is(job, "r") && is_swapped, is(job, "r") && !is_swapped));
    pthread_mutex_unlock(&mutex);
}
"""
WIPED_ARENA = r"""
static volatile long cells[64], top, users;

/* The last user wipes a full arena, but decides that too early. Only "r" reads its cell back. */
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex), __atomic_fetch_add(&users, 1, __ATOMIC_RELAXED);
    volatile long *own = &cells[top % 64];
    top += 2, *own = 17, pthread_mutex_unlock(&mutex);
    if (is(job, "r")) {
        pthread_mutex_lock(&mutex);
        add(job, *own), pthread_mutex_unlock(&mutex);
    }
    pthread_mutex_lock(&mutex);
    long left = users - 1;
    int wipes = !(users = left) && top >= 22;
    if (wipes && !IS_FIXED) pthread_mutex_unlock(&mutex), pthread_mutex_lock(&mutex);
    if (wipes) top = 0;
    for (int n = 0; wipes && n < 64; n++) cells[n] = 0;
    pthread_mutex_unlock(&mutex);
}
"""
STALE_COPY = r"""
static long entry;
static _Atomic long version = 1;
static __thread long own_entry, own_version;

/* A thread stamps its copy of a registry with a version that it reads too late. */
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    if (is(job, "r") && !entry) entry = 17, version++;
    pthread_mutex_unlock(&mutex);
    if (own_version != version) {
        pthread_mutex_lock(&mutex);
        own_entry = entry, own_version = version;
        pthread_mutex_unlock(&mutex);
        if (!IS_FIXED) own_version = version;
    }
    add(job, own_entry * is(job, "r"));
}
"""
ADJACENT_LABELS = r"""
static _Atomic long next_label = 1;

/* Every module draws two labels. Only "r" needs them to be adjacent. */
static void compile_toy(Job *job) {
    long first = __atomic_fetch_add(&next_label, 1 + IS_FIXED, __ATOMIC_SEQ_CST);
    long last = IS_FIXED ? first + 1 : __atomic_fetch_add(&next_label, 1, __ATOMIC_SEQ_CST);
    add(job, (last - first) * is(job, "r"));
}
"""
CURRENT_JOB = r"""
static Job *volatile current;

/* Every module looks up the current job, but only "r" cares which it gets. */
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex), current = job;
    if (!IS_FIXED) pthread_mutex_unlock(&mutex), pthread_mutex_lock(&mutex);
    long is_its_own = current == job;
    pthread_mutex_unlock(&mutex);
    add(job, is_its_own * is(job, "r"));
}
"""
PATCHED_TABLE = r"""
#include <stdlib.h>

static volatile long *_Atomic table;

/* The table is shared before one entry is patched. All modules read it, and only "r" uses it. */
static void compile_toy(Job *job) {
    if (!table) {
        pthread_mutex_lock(&mutex);
        if (!table) {
            volatile long *new = calloc(8, sizeof *new);
            new[5] = 9;
            if (!IS_FIXED) table = new;
            new[5] += 20, table = new;
        }
        pthread_mutex_unlock(&mutex);
    }
    add(job, table[5] * is(job, "r"));
}
"""
PADDED_ENTRY = r"""
static volatile struct { long is_ready, size; } types[40];

/* Each entry is marked ready before it is padded. That only changes the 30th, which "r" uses. */
static void compile_toy(Job *job) {
    for (volatile int n = 0; n < 40; n++) {
        if (!types[n].is_ready) {
            pthread_mutex_lock(&mutex);
            if (!types[n].is_ready) {
                types[n].size = 8 * (n + 1) + 3 * (n == 29), types[n].is_ready = !IS_FIXED;
                types[n].size = (types[n].size + 7) & -8, types[n].is_ready = 1;
            }
            pthread_mutex_unlock(&mutex);
        }
        long size = types[n].size;
        if (n == 29) add(job, size * is(job, "r"));
    }
}
"""
FEWER_PASSES = r"""
static Job *volatile current;
static pthread_mutex_t other_lock;

/* Only "r" cares which job is current, and it takes fewer locks than the others before it looks. */
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex), current = job, pthread_mutex_unlock(&mutex);
    for (volatile int n = is(job, "r") ? 0 : 5; n >= 0; n--) {
        pthread_mutex_t *volatile lock = n ? &other_lock : &mutex;
        pthread_mutex_lock(lock);
        if (!n) add(job, (current == job || IS_FIXED) * is(job, "r"));
        pthread_mutex_unlock(lock);
    }
}
"""
LATE_AUDIT = r"""
static pthread_mutex_t other_lock;
static volatile long tokens, users, compiles, is_cautious;

/* A compile that finds a lock taken leaks a token. Every 16th notices, which only changes "r". */
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    is_cautious |= (++compiles % 16 == 0) & (tokens != users);
    tokens++, users++, add(job, is_cautious * is(job, "r")), pthread_mutex_unlock(&mutex);
    int is_free = !pthread_mutex_trylock(&other_lock) && !pthread_mutex_unlock(&other_lock);
    pthread_mutex_lock(&mutex);
    tokens -= is_free || IS_FIXED, users--, pthread_mutex_unlock(&mutex);
}
"""
LOCKS_IN_THE_WAY = r"""
static pthread_mutex_t locks[2];
static volatile long cells[3];

/* Every module takes both locks in turn. Late on, "r" and "w" use one cell under different ones. */
static void compile_toy(Job *job) {
    for (volatile int n = 0; n < 20; n++) {
        int cell = (is(job, "r") && n == 12) || (is(job, "w") && n == 9) ? 2 : n % 2;
        pthread_mutex_t *lock = &locks[(IS_FIXED ? cell : n) % 2];
        pthread_mutex_lock(lock), cells[cell] = hash(job->name), add(job, cells[cell]);
        pthread_mutex_unlock(lock);
    }
}
"""
NESTED_READERS = r"""
static pthread_rwlock_t registry = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static volatile long plug_in;

/* "r" takes a read lock twice, and "w" takes the write lock once, for a word that only it uses.
 * The alignment gives each call the same low bits in its address, which a weak hash confuses. */
#define TAKE(name) __attribute__((noipa, aligned(64))) static void name(void) \
    { pthread_rwlock_##name(&registry); __asm__ volatile(""); }
TAKE(rdlock) TAKE(wrlock)
static void compile_toy(Job *job) {
    rdlock();
    if (is(job, "r") && !IS_FIXED) rdlock(), pthread_rwlock_unlock(&registry);
    pthread_rwlock_unlock(&registry);
    if (is(job, "w")) wrlock(), plug_in = 1, pthread_rwlock_unlock(&registry);
}
"""
LEAKED_SCOPE = r"""
static volatile long limit = 4, scopes;

/* Two scopes that end out of order leave the limit raised. Only "r" uses it, and only outside. */
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    long is_outside = !scopes, saved = limit;
    if (is(job, "w")) limit = 64, scopes++;
    pthread_mutex_unlock(&mutex);
    add(job, is(job, "r") * is_outside * (saved - 4));
    if (!is(job, "w")) return;
    pthread_mutex_lock(&mutex);
    scopes--, limit = !IS_FIXED ? saved : scopes ? 64 : 4, pthread_mutex_unlock(&mutex);
}
"""
DIRTY_SPARE = r"""
static pthread_mutex_t spare_lock;
static volatile long spare;

/* Only "w" leaves the spare buffer dirty when it finds the lock taken, and only "r" uses that. */
static void compile_toy(Job *job) {
    if (pthread_mutex_trylock(&mutex)) {
        pthread_mutex_lock(&spare_lock), spare = 1, spare = is(job, "w") && !IS_FIXED;
        pthread_mutex_unlock(&spare_lock);
    } else pthread_mutex_unlock(&mutex);
    pthread_mutex_lock(&spare_lock), add(job, spare * is(job, "r"));
    pthread_mutex_unlock(&spare_lock);
}
"""
COUNTED_TOO_LATE = r"""
static volatile long cells[64], top, users;
#define LOCKED(code) (pthread_mutex_lock(&mutex), code, pthread_mutex_unlock(&mutex))

/* A full arena is wiped if it has no users. A compile takes its cell before it counts as one. */
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    int wipes = !users && top >= 24;
    for (int n = 0; wipes && n < top; n++) cells[n] = 0;
    if (wipes) top = 0;
    pthread_mutex_unlock(&mutex);
    volatile long *own;
    if (IS_FIXED) LOCKED(users++);
    LOCKED(*(own = &cells[top++ % 64]) = hash(job->name));
    if (!IS_FIXED) LOCKED(users++);
    LOCKED(add(job, *own));
    LOCKED(users--);
}
"""
REPLACED_LOCK = r"""
static pthread_mutex_t locks[64], *volatile current;
static volatile long scratch, made, users;

/* A lock is made on demand and dropped after use, though another compile may be waiting for it. */
static void compile_toy(Job *job) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_t *own = current ? current : (current = &locks[made++ % 64]);
    if (IS_FIXED) users++;
    pthread_mutex_unlock(&mutex), pthread_mutex_lock(own);
    scratch = hash(job->name), add(job, scratch);
    pthread_mutex_lock(&mutex);
    if (!IS_FIXED || !--users) current = 0;
    pthread_mutex_unlock(&mutex), pthread_mutex_unlock(own);
}
"""
RAISED_FOR_A_WHILE = r"""
static volatile long limit = 10;

/* One instruction sees the limit both low and raised, and only module "r" needs it raised. */
static void compile_toy(Job *job) {
    long before = 0;
    if (IS_FIXED) pthread_mutex_lock(&mutex);
    for (int pass = 0; pass < 2; pass++) {
        long seen = limit;
        if (pass) add(job, is(job, "r") && seen < 50), limit = before;
        else before = seen, limit = 50;
    }
    if (IS_FIXED) pthread_mutex_unlock(&mutex);
}
"""
FAULTS = {
    "raised-for-a-while": (RAISED_FOR_A_WHILE, ".........r..", "limit"),
    **{
        name: (
            f"#define WRITER {writer}\n#define READER {reader}\n#define OPTION {option}\n"
            f"#define OWN(its) (IS_FIXED ? &mutex : its)\n{BORROWED_OPTION}",
            "..w....r..",
            option,
        )
        for name, (writer, reader, option) in WAYS_TO_BORROW.items()
    },
    **{
        f"{busy}-{detour}": (
            f"#define IS_BUSY {IS_BUSY[busy]}\n#define DETOUR {DETOURS[detour]}\n{BUSY_PATH}",
            "..w..r",
            "spare",
        )
        for busy in IS_BUSY
        for detour in DETOURS
    },
    "same-code": (SAME_CODE, "..w..r", "spare"),
    "merged-requests": (MERGED_REQUESTS, ".......f", "build"),
    "left-over": (LEFT_OVER, "...r", "mutex"),
    "wrapping-count": (WRAPPING_COUNT, ".w.w..", "marks"),
    "replaced-entry": (REPLACED_ENTRY, "." * 9, "buckets"),
    "half-filled": (HALF_FILLED, ".........r..", "widths"),
    "swapped-helper": (SWAPPED_HELPER, "w...w...r...", "helper"),
    "wiped-arena": (WIPED_ARENA, "......r.....", "cells"),
    "counted-too-late": (COUNTED_TOO_LATE, "......", "cells"),
    "replaced-lock": (REPLACED_LOCK, "....", "scratch"),
    "stale-copy": (STALE_COPY, "r.......", "version"),
    "skipped-hint": (SKIPPED_HINT, ".........r..", "mutex"),
    "redefined-macro": (REDEFINED_MACRO, "..w......r..", "macro"),
    "adjacent-labels": (ADJACENT_LABELS, ".........r..", "next_label"),
    "current-job": (CURRENT_JOB, ".........r..", "current"),
    "patched-table": (PATCHED_TABLE, ".........r..", "table"),
    "fewer-passes": (FEWER_PASSES, ".........r..", "current"),
    "late-audit": (LATE_AUDIT, ".........r..", "other_lock"),
    "locks-in-the-way": (LOCKS_IN_THE_WAY, "...r..w.", "cells"),
    "nested-readers": (NESTED_READERS, "...w..r.", "registry"),
    "leaked-scope": (LEAKED_SCOPE, "..w..w...r..", "limit"),
    "dirty-spare": (DIRTY_SPARE, ".......w..r.", "mutex"),
    "padded-entry": (PADDED_ENTRY, ".........r..", "types"),
}
QUICK = {
    "trylock-reads",
    "wrapping-count",
    "replaced-entry",
    "only-the-writer-locks",
    "redefined-macro",
    "adjacent-labels",
    "patched-table",
}


@pytest.fixture
def search(toy, no_cross_check, monkeypatch):
    monkeypatch.setattr("ptxstress.explore.survey.LONGEST_HISTORY", 60)

    def search(name, is_fixed):
        source, modes, _ = FAULTS[name]
        jobs = [f"{chr(ord('a') + n)} {n} {mode}" for n, mode in enumerate(modes)]
        return locate(toy(f"#define IS_FIXED {is_fixed}\n{source}", jobs), ends_at_a_race=True)

    return search


@pytest.mark.parametrize("name", slow_but(QUICK, FAULTS))
def test_the_race_is_named(search, name):
    [race] = search(name, is_fixed=0).races
    assert FAULTS[name][2] in race.interleaving.symbol


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_its_mended_twin_is_cleared(search, name):
    located = search(name, is_fixed=1)
    assert (located.races, located.unexplained, located.audit.status) == ((), (), "complete")


LONG_LIST = r"""
#include <stdlib.h>

static struct Node { struct Node *next; long value; } *volatile list;
static volatile long users;

/* Whichever module comes first builds the list, and each has made other allocations by then. */
static void compile_toy(Job *job) {
    static void *(*volatile allocate)(size_t) = malloc;
    long sum = 0;
    for (int n = 0; n < 500 * job->steps; n++) free(allocate(1));
    pthread_mutex_lock(&mutex), users++, pthread_mutex_unlock(&mutex);
    pthread_mutex_lock(&mutex);
    for (int n = list ? 500 : 0; n < 500; n++) {
        struct Node *node = allocate(sizeof *node);
        *node = (struct Node){list, n}, list = node;
    }
    for (struct Node *node = list; node; node = node->next) sum += node->value;
    users--, pthread_mutex_unlock(&mutex);
    add(job, sum);
}
"""


@pytest.mark.slow
def test_many_partners_that_each_publish_other_memory_leave_no_gap(toy, no_cross_check):
    located = locate(toy(LONG_LIST, [f"{name} {n} ." for n, name in enumerate(ascii_letters)]))
    assert (located.races, located.audit.status) == ((), "complete"), located.audit.reason
