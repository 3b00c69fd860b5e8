/* Fault: a compile copies the random generator, draws its private names without the lock, and then
 * stores the generator back. Two compiles that draw equally many names export the same last name.
 * Interleaving: "sine" is paused after it copies the generator, "cosine" runs, and "sine" goes on.
 * Both outputs are right, but a later "program" resolves one name to the other's constant.
 * Variable: the generator field of archives is at fault. Every access is locked.
 * Twin: the names are drawn under the lock. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>

typedef struct { unsigned long name; long constant; } Member;
typedef struct { unsigned long generator; Member members[32]; int count; } Archive;
static Archive archives[2] = {{.generator = 88172645463325252ul}, {.generator = 88172645463325252ul}};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* This generator repeats no value within its period, so nobody checks a name for duplicates. */
static unsigned long draw_names(Archive *archive, int count, int safe) {
    pthread_mutex_lock(&lock);
    unsigned long state = archive->generator;
    if (!safe) pthread_mutex_unlock(&lock);
    for (int n = 0; n < count; n++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
    }
    if (!safe) pthread_mutex_lock(&lock);
    archive->generator = state;
    pthread_mutex_unlock(&lock);
    return state;
}

/* The result is the number of references that resolve to a constant other than their own. */
static long link_members(const Archive *archive) {
    long wrong = 0;
    for (int n = 0; n < archive->count; n++) {
        const Member *found = archive->members;
        while (found->name != archive->members[n].name) found++;
        wrong += found->constant != archive->members[n].constant;
    }
    return wrong;
}

static void compile(Job *job, int safe) {
    Archive *archive = &archives[safe];
    unsigned long name = 0;
    if (is(job, "export") || is(job, "local")) name = draw_names(archive, job->steps + 1, safe);
    add(job, hash(job->name));
    pthread_mutex_lock(&lock);
    if (is(job, "export")) {
        if (archive->count == 32)
            memmove(archive->members, archive->members + 1, --archive->count * sizeof(Member));
        archive->members[archive->count++] = (Member){name, hash(job->name)};
    }
    if (is(job, "link")) add(job, link_members(archive));
    if (is(job, "clean")) archive->count = 0;
    pthread_mutex_unlock(&lock);
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
