/* Fault: the compile that raises the count of an arena's open pages only then opens them. Another
 * that finds the count high enough reads a page that is still closed. Truth: a crash, one
 * preemption, just before a system call. Twin: the pages are opened first. */
#define _GNU_SOURCE
#include <sys/mman.h>
#include "../maximum.h"
#include "../toy.h"

enum { PAGE = 4096 };
static char *zeroes;
static long open_pages;

__attribute__((constructor)) static void reserve(void) {
    zeroes = mmap(0, 101 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void open_up_to(long pages) { mprotect(zeroes, pages * PAGE, PROT_READ); }
static void use(Job *job, long pages) { add(job, *(volatile char *)(zeroes + pages * PAGE - 1)); }

static void compile_faulty(Job *job) {
    long pages = job->steps + 1;
    if (raise_to(&open_pages, pages) < pages) open_up_to(pages);
    use(job, pages);
}

static void compile_fixed(Job *job) {
    long pages = job->steps + 1;
    if (__atomic_load_n(&open_pages, __ATOMIC_SEQ_CST) < pages)
        open_up_to(pages), raise_to(&open_pages, pages);
    use(job, pages);
}
EXPORT_BOTH
