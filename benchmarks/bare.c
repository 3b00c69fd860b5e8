/* The limit: the same C API calls as ptxstress on the same threads, checking nothing.
 *
 *   bare LIBRARY THREADS ORDER MODULE...
 *
 * ORDER is a file of module numbers, one for each compile. A MODULE named *.O2 is optimised first.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTIONS(X)                                                                    \
  X(void, InitializeNVPTXTargetInfo, void)                                              \
  X(void, InitializeNVPTXTarget, void)                                                  \
  X(void, InitializeNVPTXTargetMC, void)                                                \
  X(void, InitializeNVPTXAsmPrinter, void)                                              \
  X(void *, ContextCreate, void)                                                        \
  X(void *, CreateMemoryBufferWithMemoryRangeCopy, const char *, size_t, const char *)  \
  X(int, ParseIRInContext, void *, void *, void **, char **)                            \
  X(int, VerifyModule, void *, int, char **)                                            \
  X(const char *, GetTarget, void *)                                                    \
  X(int, GetTargetFromTriple, const char *, void **, char **)                           \
  X(void *, CreateTargetMachine, void *, const char *, const char *, const char *, int, \
    int, int)                                                                           \
  X(int, TargetMachineEmitToMemoryBuffer, void *, void *, int, char **, void **)        \
  X(void, DisposeMemoryBuffer, void *)                                                  \
  X(void, DisposeTargetMachine, void *)                                                 \
  X(void, DisposeModule, void *)                                                        \
  X(void, ContextDispose, void *)
#define FOR_OPTIMISING(X)                                    \
  X(void *, CreateTargetDataLayout, void *)                  \
  X(void, SetModuleDataLayout, void *, void *)               \
  X(void, DisposeTargetData, void *)                         \
  X(void *, CreatePassBuilderOptions, void)                  \
  X(void *, RunPasses, void *, const char *, void *, void *) \
  X(void, DisposePassBuilderOptions, void *)
#define DECLARE(result, name, ...) static result (*name)(__VA_ARGS__);
FUNCTIONS(DECLARE)
FOR_OPTIMISING(DECLARE)

enum { MOST_MODULES = 1000, MOST_JOBS = 1000000, MOST_THREADS = 1024 };
static struct {
  char *data;
  size_t size;
  int is_optimised;
} modules[MOST_MODULES];
static int order[MOST_JOBS], jobs;
static atomic_int next_job;
static pthread_barrier_t start;

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "bare: failed: %s\n", what);
    exit(2);
  }
}

static void compile(int number) {
  void *context = ContextCreate(), *module, *target, *output;
  char *error;
  void *input = CreateMemoryBufferWithMemoryRangeCopy(modules[number].data,
                                                      modules[number].size, "module");
  require(!ParseIRInContext(context, input, &module, &error), "parse");
  require(!VerifyModule(module, 2, NULL), "verify");
  const char *triple = *GetTarget(module) ? GetTarget(module) : "nvptx64-nvidia-cuda";
  require(!GetTargetFromTriple(triple, &target, &error), triple);
  void *machine = CreateTargetMachine(target, triple, "sm_70", "", 2, 0, 0);
  if (modules[number].is_optimised) {
    void *layout = CreateTargetDataLayout(machine), *options = CreatePassBuilderOptions();
    SetModuleDataLayout(module, layout);
    require(!RunPasses(module, "default<O2>", machine, options), "optimise");
    DisposePassBuilderOptions(options);
    DisposeTargetData(layout);
  }
  require(!TargetMachineEmitToMemoryBuffer(machine, module, 0, &error, &output), "emit");
  DisposeMemoryBuffer(output);
  DisposeTargetMachine(machine);
  DisposeModule(module);
  ContextDispose(context);
}

/* Each thread's first job is its own, so that two jobs on two threads never share one. */
static void *work(void *first) {
  pthread_barrier_wait(&start);
  for (int job = (int)(size_t)first; job < jobs; job = next_job++) compile(order[job]);
  return NULL;
}

static void read_module(int number, const char *path) {
  FILE *file = fopen(path, "rb");
  require(file && !fseek(file, 0, SEEK_END), path);
  size_t size = modules[number].size = (size_t)ftell(file);
  rewind(file);
  require(fread(modules[number].data = malloc(size), 1, size, file) == size, path);
  fclose(file);
}

int main(int count, char **words) {
  require(count > 4 && count - 4 <= MOST_MODULES, "usage: LIBRARY THREADS ORDER MODULE...");
  void *library = dlopen(words[1], RTLD_NOW);
  require(library != NULL, words[1]);
#define LOAD(result, name, ...) require((name = dlsym(library, "LLVM" #name)) != NULL, #name);
  FUNCTIONS(LOAD)
  InitializeNVPTXTargetInfo();
  InitializeNVPTXTarget();
  InitializeNVPTXTargetMC();
  InitializeNVPTXAsmPrinter();

  FILE *file = fopen(words[3], "r");
  require(file != NULL, words[3]);
  while (jobs < MOST_JOBS && fscanf(file, "%d", &order[jobs]) == 1) jobs++;
  for (int number = 0; number < count - 4; number++) {
    read_module(number, words[4 + number]);
    if ((modules[number].is_optimised = strstr(words[4 + number], ".O2") != NULL)) {
      FOR_OPTIMISING(LOAD)
    }
  }

  int threads = next_job = atoi(words[2]);
  require(threads > 0 && threads <= MOST_THREADS, "the number of threads");
  pthread_t running[MOST_THREADS];
  pthread_barrier_init(&start, NULL, (unsigned)threads);
  for (int n = 0; n < threads; n++) pthread_create(&running[n], NULL, work, (void *)(size_t)n);
  for (int n = 0; n < threads; n++) pthread_join(running[n], NULL);
  return 0;
}
