// Fault: a plug-in, which the first compile to need it loads, folds constants in a static accumulator.
// Truth: wrong output, one preemption, two compiles in mode fast. B runs the plug-in while A is inside it.
// The state lies in a library that is not loaded at set-up.
// Twin: the plug-in's re-entrant function, found by dlopen and dlsym and closed again in each compile.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../toy.h"

typedef long Fold(const char *);
static void *open_plugin(void) {
    Dl_info self;
    char path[4200];
    dladdr((void *)open_plugin, &self);
    const char *slash = strrchr(self.dli_fname, '/');
    snprintf(path, sizeof path, "%.*s/plugin.so", slash ? (int)(slash - self.dli_fname) : 1, slash ? self.dli_fname : ".");
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin) abort();
    return plugin;
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
static Fold *fold;
static void load(void) { fold = (Fold *)dlsym(open_plugin(), "fold"); }
static void compile_faulty(Job *job) {
    if (!is(job, "fast")) return;
    pthread_once(&once, load);
    add(job, fold(job->name));
}
static void compile_fixed(Job *job) {
    if (!is(job, "fast")) return;
    void *plugin = open_plugin();
    add(job, ((Fold *)dlsym(plugin, "fold_r"))(job->name));
    dlclose(plugin);
}

EXPORT_BOTH
