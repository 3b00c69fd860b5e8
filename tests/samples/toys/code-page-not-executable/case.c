/* Fault: emitting a stub makes the code page writable and not executable, while other compiles
 * call a built-in helper on that page without the lock. The machine code is for x86-64.
 * Interleaving: A makes the page writable, and B calls the helper and crashes. This takes one switch.
 * State: the protection of the shared code page is at fault.
 * Twin: callers of the helper hold the lock for reading. */
#define _GNU_SOURCE
#include "../toy.h"
#include <pthread.h>
#include <sys/mman.h>

enum { PAGE = 4096, STUB = 256 };
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_rwlock_t code_lock = PTHREAD_RWLOCK_INITIALIZER;
static unsigned char *code;

static void set_up(void) {
    static const unsigned char triple[] = {0x8d, 0x04, 0x7f, 0xc3};
    code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, triple, sizeof triple);
    mprotect(code, PAGE, PROT_READ | PROT_EXEC);
}

static int run_stub(int value) {
    pthread_rwlock_wrlock(&code_lock);
    mprotect(code, PAGE, PROT_READ | PROT_WRITE);
    code[STUB] = 0xb8;
    memcpy(code + STUB + 1, &value, 4);
    code[STUB + 5] = 0xc3;
    mprotect(code, PAGE, PROT_READ | PROT_EXEC);
    int result = ((int (*)(void))(code + STUB))();
    pthread_rwlock_unlock(&code_lock);
    return result;
}

static void compile(Job *job, int safe) {
    pthread_once(&once, set_up);
    if (is(job, "stub")) add(job, run_stub(hash(job->name)));
    if (is(job, "fold")) {
        if (safe) pthread_rwlock_rdlock(&code_lock);
        add(job, ((int (*)(int))code)(job->steps));
        if (safe) pthread_rwlock_unlock(&code_lock);
    }
}

static void compile_faulty(Job *job) { compile(job, 0); }
static void compile_fixed(Job *job) { compile(job, 1); }
EXPORT_BOTH
