/* What the toy compilers in C have in common. A job is a name, a number of steps and a mode. */
#include <stdio.h>
#include <string.h>

typedef struct { char name[32], mode[64], body[16384]; int steps, used; } Job;
static void parse(Job *job, const char *input) {
    job->name[0] = job->mode[0] = job->body[0] = 0;
    job->steps = job->used = 0;
    sscanf(input, "%31s %d %63s", job->name, &job->steps, job->mode);
    if (job->steps < 0 || job->steps > 100) job->steps = 0;
}
static void add(Job *job, long value) {
    job->used += snprintf(job->body + job->used, 48, "add.s64 %%rd2, %%rd2, %ld;\n", value);
}
static inline long hash(const char *text) {
    long value = 7;
    while (*text) value = (value * 31 + (unsigned char)*text++) % 1000003;
    return value;
}
static inline int is(const Job *job, const char *mode) { return !strcmp(job->mode, mode); }
static int finish(Job *job, char **output) {
    for (int i = 0; i < job->steps; i++) add(job, i + 1);
    return asprintf(output, ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry %s(.param .u64 p)\n{\n"
        ".reg .b64 %%rd<3>;\nld.param.u64 %%rd1, [p];\nld.u64 %%rd2, [%%rd1];\n%sst.u64 [%%rd1], %%rd2;\nret;\n}\n",
        job->name, job->body) < 0;
}

#define EXPORT(name) \
    int name(const char *input, size_t size, char **output) { \
        Job job; \
        parse(&job, input); \
        compile_##name(&job); \
        return finish(&job, output); \
    }
#define EXPORT_BOTH EXPORT(faulty) EXPORT(fixed)
