/* Fault: one compile opens a plug-in for the whole process, and closes it when it is done.
 * Interleaving: B asks the loader for an optional function while A has the plug-in open.
 * State: the loader's list of libraries is at fault.
 * Twin: the plug-in is opened for A alone. */
#define _GNU_SOURCE
#include "../toy.h"
#include <dlfcn.h>

static void compile(Job *job, int scope) {
    if (!is(job, "alpha")) return add(job, !!dlsym(RTLD_DEFAULT, "plugin_level"));
    /* The loader only fills in $ORIGIN rightly if it can tell which library is calling. */
    void *plugin = dlopen("$ORIGIN/plugin.so", RTLD_NOW | scope);
    add(job, ((long (*)(void))dlsym(plugin, "plugin_level"))());
    dlclose(plugin);
}

static void compile_faulty(Job *job) { compile(job, RTLD_GLOBAL); }
static void compile_fixed(Job *job) { compile(job, RTLD_LOCAL); }
EXPORT_BOTH
