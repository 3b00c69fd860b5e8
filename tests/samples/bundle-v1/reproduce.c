/* Reproduces a fault in PTX generation. It needs only libc and a libLLVM with NVPTX.
 *
 *   cc -O2 -pthread reproduce.c -o reproduce -ldl
 *   ./reproduce [-t SECONDS] [-m MODULE] [LIBRARY]
 *
 * Run it in the folder that holds module.ll; -m puts another module in that one's place.
 * It compiles on 16 threads.
 * Each output is compared with that of the same module, compiled alone in a fresh process.
 *
 * Exit status: 1 on a wrong output (saved as wrong.ptx), a refusal, a crash or a hang;
 * 0 if none came in SECONDS; 2 if it could not run.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

enum { THREADS = 16, PATIENCE_SECONDS = 11 };
enum { CANNOT_RUN = 102, FAULT = 101 }; /* a child's exit status: LLVM's own fatal errors give 1 */
static const long STEPS_PER_PROCESS = 3000;

static const char *library = "/opt/llvm-9.0.1/lib/libLLVM-9.so";
static const char *paths[] = {
    "module.ll",
};

/* One round of work. Rounds repeat. */
static const int steps[] = {
    0,
};

static struct { char *data; size_t size; } modules[COUNT(paths)];
static void *handle;

static _Noreturn void quit(int status, const char *what, const char *detail) {
    fprintf(stderr, "%s: %s\n", what, detail ? detail : "no reason given");
    _exit(status);
}

static void *find(const char *name) {
    void *function = dlsym(handle, name);
    if (!function)
        quit(CANNOT_RUN, "the library lacks a function", name);
    return function;
}

#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
#define BIND(result, name, ...) *(void **)&name = find(#name);

/* ---- Compiling, through LLVM's C API ---- */

typedef void *Ref;
#define API(X) \
    X(void, LLVMInitializeNVPTXTargetInfo, void) \
    X(void, LLVMInitializeNVPTXTarget, void) \
    X(void, LLVMInitializeNVPTXTargetMC, void) \
    X(void, LLVMInitializeNVPTXAsmPrinter, void) \
    X(Ref, LLVMContextCreate, void) \
    X(void, LLVMContextDispose, Ref) \
    X(Ref, LLVMCreateMemoryBufferWithMemoryRangeCopy, const char *, size_t, const char *) \
    X(int, LLVMParseIRInContext, Ref, Ref, Ref *, char **) \
    X(int, LLVMVerifyModule, Ref, int, char **) \
    X(void, LLVMDisposeModule, Ref) \
    X(const char *, LLVMGetTarget, Ref) \
    X(void, LLVMSetTarget, Ref, const char *) \
    X(int, LLVMGetTargetFromTriple, const char *, Ref *, char **) \
    X(Ref, LLVMCreateTargetMachine, Ref, const char *, const char *, const char *, int, int, int) \
    X(void, LLVMDisposeTargetMachine, Ref) \
    X(int, LLVMTargetMachineEmitToMemoryBuffer, Ref, Ref, int, char **, Ref *) \
    X(const char *, LLVMGetBufferStart, Ref) \
    X(size_t, LLVMGetBufferSize, Ref) \
    X(void, LLVMDisposeMemoryBuffer, Ref)
API(DECLARE)

static const char TRIPLE[] = "nvptx64-nvidia-cuda";

static void initialise(void) {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

static Ref new_machine(const char *triple) {
    Ref target;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(triple, &target, &message))
        quit(FAULT, "no target", message);
    return LLVMCreateTargetMachine(target, triple, "sm_70", "", 2, 0, 0);
}

static char *compile(int n) {
    char *message = NULL, *ptx = NULL;
    Ref module, output;
    Ref context = LLVMContextCreate();
    Ref input = LLVMCreateMemoryBufferWithMemoryRangeCopy(modules[n].data, modules[n].size, "module");
    if (LLVMParseIRInContext(context, input, &module, &message))
        quit(FAULT, paths[n], message);
    if (LLVMVerifyModule(module, 2 /* return the status */, NULL))
        quit(FAULT, paths[n], "it fails the verifier");
    if (strncmp(LLVMGetTarget(module), "nvptx", 5))
        LLVMSetTarget(module, TRIPLE);
    Ref machine = new_machine(LLVMGetTarget(module));
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, 0 /* assembly */, &message, &output))
        quit(FAULT, paths[n], message);
    ptx = strndup(LLVMGetBufferStart(output), LLVMGetBufferSize(output));
    LLVMDisposeMemoryBuffer(output);
    LLVMDisposeTargetMachine(machine);
    LLVMDisposeModule(module);
    LLVMContextDispose(context);
    return ptx;
}

/* ---- Comparing outputs ---- */

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 32;
}

/* Overlooks what is harmless: comments, the order of declarations, and the numbers of call
 * prototypes, as long as each call still names the same one. */
static uint64_t digest(const char *ptx) {
    static const char stem[] = "prototype_";
    unsigned long *defined = malloc((strlen(ptx) / strlen(stem) + 1) * sizeof *defined);
    size_t prototypes = 0;
    uint64_t code = 1, declarations = 0;
    while (*(ptx += strspn(ptx, " \t\n"))) {
        const int is_declaration = *ptx == '.';
        uint64_t line = 0;
        while (*ptx && *ptx != '\n' && strncmp(ptx, "//", 2)) {
            if (strncmp(ptx, stem, strlen(stem))) {
                line = mix(line, (unsigned char)*ptx++);
                continue;
            }
            char *end;
            const unsigned long number = strtoul(ptx + strlen(stem), &end, 10);
            if (end[strspn(end, " \t")] == ':')
                defined[prototypes++] = number;
            size_t which = prototypes;
            while (which && defined[which - 1] != number)
                which--;
            line = mix(line, which ? which : ~number);
            ptx = end;
        }
        ptx += strcspn(ptx, "\n");
        if (is_declaration)
            declarations += line;
        else if (line)
            code = mix(code, line);
    }
    free(defined);
    return mix(code, declarations) | 1;
}

/* ---- A child process ---- */

enum { DIGESTS = 99 }; /* a descriptor that holds the baselines' digests; 0 for an unusable module */
static uint64_t expected[COUNT(paths)];
static long first_step;
static time_t deadline;
static atomic_int waiting = THREADS;

static void check(int module, const char *ptx) {
    static pthread_mutex_t reporting = PTHREAD_MUTEX_INITIALIZER;
    if (digest(ptx) == expected[module])
        return;
    pthread_mutex_lock(&reporting);
    FILE *file = fopen("wrong.ptx", "w");
    const int saved = file && fputs(ptx, file) >= 0 && !fclose(file);
    quit(FAULT, paths[module], saved ? "wrong output, saved as wrong.ptx" : "wrong output");
}

static void *work(void *thread) {
    for (waiting--; waiting;)
        sched_yield();
    for (long n = (intptr_t)thread; n < STEPS_PER_PROCESS && time(NULL) <= deadline; n += THREADS) {
        const int module = steps[(first_step + n) % COUNT(steps)];
        if (!expected[module])
            continue;
        char *ptx = compile(module);
        check(module, ptx);
        free(ptx);
        alarm(PATIENCE_SECONDS);
    }
    return NULL;
}

static void run_steps(void) {
    pthread_t threads[THREADS];
    pthread_attr_t attributes;
    if (pread(DIGESTS, expected, sizeof expected, 0) < 0)
        quit(CANNOT_RUN, "cannot read", "the baselines");
    initialise();
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 20);
    for (intptr_t n = 0; n < THREADS; n++)
        if (pthread_create(&threads[n], &attributes, work, (void *)n))
            quit(CANNOT_RUN, "cannot start", "a thread");
    for (int n = 0; n < THREADS; n++)
        pthread_join(threads[n], NULL);
}

static void run_baseline(int module) {
    initialise();
    const uint64_t hash = digest(compile(module));
    if (pwrite(DIGESTS, &hash, sizeof hash, module * sizeof hash) < 0)
        quit(CANNOT_RUN, "cannot save", "a baseline");
}

static void load(void) {
    for (size_t n = 0; n < COUNT(paths); n++) {
        FILE *file = fopen(paths[n], "rb");
        const long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
        if (size < 0 || fseek(file, 0, SEEK_SET) || !(modules[n].data = calloc(size + 1ul, 1)))
            quit(CANNOT_RUN, "cannot read", paths[n]);
        modules[n].size = fread(modules[n].data, 1, size, file);
        fclose(file);
    }
    if (!(handle = dlopen(library, RTLD_NOW)))
        quit(CANNOT_RUN, "cannot load the library", dlerror());
    API(BIND)
}

/* ---- The parent, which never loads the compiler ---- */

/* Runs this program anew, for a fresh address space. Returns 0, 1 or 2 as main does. */
static int spawn(char **argv, char task, long number) {
    char order[64];
    int status = 0;
    snprintf(order, sizeof order, "%c %ld %ld", task, number, (long)deadline);
    const pid_t child = fork();
    if (!child) {
        setenv("REPRODUCE_TASK", order, 1);
        execvp(argv[0], argv);
        quit(CANNOT_RUN, "cannot run", argv[0]);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        quit(2, "cannot start", "a process");
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        fprintf(stderr, "hang: no compile finished in %d seconds\n", PATIENCE_SECONDS);
    else if (WIFSIGNALED(status))
        fprintf(stderr, "crash: %s\n", strsignal(WTERMSIG(status)));
    return WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_RUN ? 2 : status != 0;
}

int main(int argc, char **argv) {
    long seconds = 30, number, until, processes = 0;
    char task;
    for (int flag; (flag = getopt(argc, argv, "t:m:")) != -1;) {
        if (flag == 'm')
            paths[0] = optarg;
        else if (flag != 't' || (seconds = atol(optarg)) < 1)
            quit(2, "usage", "reproduce [-t SECONDS] [-m MODULE] [LIBRARY]");
    }
    if (optind < argc)
        library = argv[optind];

    const char *order = getenv("REPRODUCE_TASK");
    if (order && sscanf(order, "%c %ld %ld", &task, &number, &until) == 3) {
        load();
        alarm(PATIENCE_SECONDS);
        first_step = number, deadline = until;
        task == 'b' ? run_baseline(number) : run_steps();
        _exit(0);
    }

    FILE *digests = tmpfile();
    if (!digests || dup2(fileno(digests), DIGESTS) < 0)
        quit(2, "cannot create", "a temporary file");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (size_t n = 0; n < COUNT(paths); n++) {
        const int status = spawn(argv, 'b', n);
        if (status == 2)
            return 2;
        if (status && n < 1)
            quit(2, paths[n], "it does not compile even alone");
        if (status)
            fprintf(stderr, "%s: left out, since it does not compile even alone\n", paths[n]);
    }
    deadline = time(NULL) + seconds;
    do {
        const int status = spawn(argv, 's', processes++ * STEPS_PER_PROCESS);
        if (status == 1)
            printf("REPRODUCED in process %ld\n", processes);
        if (status)
            return status;
    } while (time(NULL) <= deadline);
    printf("not reproduced in %ld seconds\n", seconds);
    return 0;
}
