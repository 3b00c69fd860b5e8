// Fault: names of textures are mangled in a static buffer, and one module of sixteen has a texture.
// Truth: wrong output, one preemption, only between two compiles of sample.job. B leaves the length at its
// end while A is part of the way through.
// Twin: the buffer is a memory stream of each compile's own.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

static char mangled[256];
static volatile unsigned char length;
static void append(const char *text) { while (*text) mangled[length++ % 255] = *text++; mangled[length % 255] = 0; }

static void compile_faulty(Job *job) {
    if (!is(job, "texture")) return;
    length = 0;
    append("_T");
    append(job->name);
    add(job, hash(mangled));
}
static void compile_fixed(Job *job) {
    if (!is(job, "texture")) return;
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    fprintf(stream, "_T%s", job->name);
    fclose(stream);
    add(job, hash(text));
    free(text);
}

EXPORT_BOTH
