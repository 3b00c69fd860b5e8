/* Starts the agent in one process of an unchanged program, before any other constructor runs.
 *
 * LD_PRELOAD loads the agent into all of the program's processes, but it only traces the one that
 * the parent names. Only this file calls the C library, which is not yet initialised here.
 */
#define _GNU_SOURCE
#include "agent.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define FIRST_DESCRIPTOR 900 /* out of the program's way */

/* These libraries' accesses are attributed to their callers, which affects names but no verdict. */
static const char *const runtimes[] = {
    "libc.so",   "libm.so",    "libpthread.", "libdl.so",   "librt.so",  "libstdc++.",
    "libc++.so", "libc++abi.", "libgcc_s.",   "libgomp.so", "libomp.so", "libiomp5.",
};

int (*run_python)(const char *source);

static u8 role_of(const char *path, u64 start, u64 end) {
    const char *name = path;
    for (; *path; path++) name = *path == '/' ? path + 1 : name;
    if ((u64)role_of - start < end - start) return UNSEEN;
    if ((u64)run_python - start < end - start || is_left_unwatched(name)) return PYTHON | UNSEEN;
    if (start == getauxval(AT_BASE) || start == getauxval(AT_SYSINFO_EHDR)) return LOADER | UNSEEN;
    for (u64 n = 0; n < COUNT(runtimes); n++)
        if (after(name, runtimes[n])) return RUNTIME;
    return 0;
}

static int adopt(struct dl_phdr_info *image, size_t size, void *program) {
    u64 start = -1ull, end = 0;
    for (const ElfW(Phdr) *part = image->dlpi_phdr; part < image->dlpi_phdr + image->dlpi_phnum;
         part++) {
        u64 from = image->dlpi_addr + part->p_vaddr, to = from + part->p_memsz;
        if (part->p_type == PT_LOAD) start = MIN(start, from & -PAGE), end = ROUND_UP(to, PAGE);
        if (part->p_type == PT_GNU_RELRO && (to & -PAGE) > from)
            paint(from, (to & -PAGE) - from, CONSTANT, 0);
        if (part->p_type == PT_LOAD && !(part->p_flags & PF_W)) paint(from, to - from, CONSTANT, 0);
    }
    const char *path = *image->dlpi_name ? image->dlpi_name : program;
    paint(start, end - start, role_of(path, start, end), 0);
    add_library(path, image->dlpi_addr, start, end - start);
    return 0;
}

static int opened(const char *path) {
    i64 file = KERNEL(SYS_open, path, O_RDWR | O_CLOEXEC);
    i64 moved = KERNEL(SYS_fcntl, file, F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR);
    return (int)(failed(moved) ? file : (KERNEL(SYS_close, file), moved));
}

static bool is_the_one(struct Orders *orders) {
    char program[sizeof orders->program] = {0};
    KERNEL(SYS_readlink, "/proc/self/exe", program, sizeof program - 1);
    return after(program, orders->program) && after(orders->program, program) &&
           !__atomic_fetch_sub(&orders->to_pass_over, 1, __ATOMIC_RELAXED);
}

__attribute__((constructor)) static void enter_program(int count, char **words, char **variables) {
    const char *path = NULL;
    while (!path && variables && *variables) path = after(*variables++, "PTXSTRESS_REPORT=");
    if (!path) return;
    int file = opened(path);
    i64 address = KERNEL(SYS_mmap, 0, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED, file);
    bool is_traced = !failed(address) && is_the_one(&((struct Report *)address)->orders);
    unreserve((void *)address, sizeof *report);
    if (!is_traced) return (void)KERNEL(SYS_close, file);
    if (ptxstress_start(file)) KERNEL(SYS_exit_group, 1);
    report->orders.report_file = file;
    for (int n = 0; n < 2; n++) report->bell[n] = opened(report->orders.bell_paths[n]);
    for (int n = 0; n < 4; n++) leave_unwatched(report->orders.unwatched[n]);
    run_python = dlsym(RTLD_DEFAULT, "PyRun_SimpleString");
    dl_iterate_phdr(adopt, report->orders.program);
    /* Redirect the program's own malloc, if any, and then libc's. A stand-in calls the last one. */
    for (u64 number = 0; ptxstress_stand_in(number); number++)
        for (int n = 0; n < 2; n++) {
            void *function = dlsym(n ? RTLD_NEXT : RTLD_DEFAULT, ptxstress_stand_in(number));
            if (function) redirect_to_stand_in(number, (u64)function);
        }
    dlerror();
    is_program = is_only_thread = true;
    ptxstress_enter();
}
