/* Fault: types are interned by shape, and a recursive struct is interned while it is still blank.
 * Two unrelated structs that are blank at the same time become one heap node.
 * Interleaving: "chain" is paused between declaring and completing its struct. Then "tree" gets
 * the same node, completes it and is paused before layout. Then "chain" completes the node again,
 * and "tree" reads the wrong size at its very end.
 * Variable: the size field of the node in the list types is at fault. Every access is locked.
 * Twin: a blank struct never matches another. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <stdlib.h>

enum { VECTOR, STRUCT };
typedef struct Type { struct Type *next; int kind, users; long size; } Type;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Type *types;

__attribute__((noinline)) static Type *intern(int kind, long size, int safe) {
    pthread_mutex_lock(&lock);
    Type *type = safe && !size ? NULL : types;
    while (type && (type->kind != kind || type->size != size)) type = type->next;
    if (!type) {
        if (!(type = malloc(sizeof *type))) abort();
        *type = (Type){types, kind, 0, size};
        types = type;
    }
    type->users++;
    pthread_mutex_unlock(&lock);
    return type;
}

static void complete(Type *type, long size) {
    pthread_mutex_lock(&lock);
    type->size = size;
    pthread_mutex_unlock(&lock);
}

__attribute__((noinline)) static long lay_out_and_release(Type *type) {
    pthread_mutex_lock(&lock);
    long size = type->size;
    if (!--type->users) {
        Type **link = &types;
        while (*link != type) link = &(*link)->next;
        *link = type->next;
        free(type);
    }
    pthread_mutex_unlock(&lock);
    return size;
}

static void compile(Job *job, int safe) {
    if (is(job, "plain")) return;
    int recursive = is(job, "recursive");
    long size = 8 * (job->steps + 1);
    Type *own = recursive ? intern(STRUCT, 0, safe) : intern(VECTOR, size, safe);
    if (recursive) complete(own, size);
    for (int n = 0; n < 24; n++) add(job, lay_out_and_release(intern(VECTOR, 4 << n % 5, safe)));
    add(job, lay_out_and_release(own));
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
