/* For a fault with a healthy twin: built with LOCKED, `lock` and `unlock` take one mutex. */
#include "wrap.h"

#ifdef LOCKED
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
#define lock() pthread_mutex_lock(&mutex)
#define unlock() pthread_mutex_unlock(&mutex)
#else
#define lock()
#define unlock()
#endif
