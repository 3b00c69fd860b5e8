/* Whether the process runs under the agent, which gives threads ids that the kernel never does. */
#include "wrap.h"

#include <sys/syscall.h>
#include <unistd.h>

static inline int is_traced(void) { return syscall(SYS_gettid) >= 1 << 29; }
