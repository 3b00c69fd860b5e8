/* A program for `exec`: program HOW THREADS FOLDER. Its threads write 30 files between them. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FILES = 30 };
static const char *how, *folder;
static int threads, next;
#ifdef FIXED
__thread
#endif
volatile int current;

static int is(const char *word) { return !strcmp(how, word); }

static void write_file(int name, int value) {
    char path[4096];
    snprintf(path, sizeof path, "%s/shader %d.ptx", folder, name);
    FILE *file = fopen(path, "w");
    fprintf(file, ".version 6.0\n.target sm_70\n.address_size 64\n.visible .func shader_%d()\n{\n"
            ".reg .b32 %%r<2>;\nmov.u32 %%r1, %s%d;\nret;\n}\n", name, value < 0 ? "missing" : "",
            abs(value));
    fclose(file);
}

void compile_shader(int number) {
    current = number;
    usleep(200);
    int seen = current, is_crowded = seen != number;
    if (is_crowded && is("crashes")) *(volatile int *)0 = 1;
    if (is_crowded && is("hangs")) pause();
    if (is_crowded && is("exits")) exit(7);
    if (is_crowded && is("drops")) return;
    if (is_crowded && is("adds")) write_file(FILES + number, 0);
    if (is_crowded && is("adds-broken")) write_file(FILES + number, -1);
    write_file(number, is("races") ? seen : is("varies") ? getpid() : number);
}

static void *work(void *unused) {
    for (int number; (number = __sync_fetch_and_add(&next, 1)) < FILES;) compile_shader(number);
    return unused;
}

int main(int count, char **arguments) {
    how = arguments[1];
    threads = atoi(count > 2 ? arguments[2] : getenv("PTXSTRESS_THREADS"));
    folder = count > 3 ? arguments[3] : getenv("PTXSTRESS_OUT");
    if (is("silent")) return 0;
    if (is("fails")) return fputs("no scene\n", stderr), 1;
    if (is("limited") && threads > 2) return fputs("at most 2 jobs\n", stderr), 2;
    pthread_t pool[64];
    if (is("serial")) threads = 1;
    for (int n = 0; n < threads; n++) pthread_create(&pool[n], 0, work, 0);
    for (int n = 0; n < threads; n++) pthread_join(pool[n], 0);
    return 0;
}
