/* A compile lists a buffer on its own stack, under a lock, and fills it with none. */
#include "wrap.h"

#include <pthread.h>

struct listener { struct listener *next; volatile char note[2]; };
static pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;
static struct listener *listeners;

static void faulty_emit(struct job *job) {
    struct listener own = {0};
    int is_torn = 0;
    pthread_mutex_lock(&registry);
    for (struct listener *other = listeners; other; other = other->next)
        is_torn |= other->note[0] != other->note[1];
    own.next = listeners;
    listeners = &own;
    pthread_mutex_unlock(&registry);
    emit(job);
    own.note[0] = 1;
    own.note[1] = 1;
    if (is_torn) corrupt(job);
    pthread_mutex_lock(&registry);
    struct listener **link = &listeners;
    while (*link != &own) link = &(*link)->next;
    *link = own.next;
    pthread_mutex_unlock(&registry);
}
