"""A stand-in for libcuda, with one GPU. Environment variables script its answers."""

from functools import cache

from ptxstress.validators import driver
from tests.support import native

SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int context, open_links;
static __thread void *current;
struct link { unsigned count; int *keys; void **values; };

static int scripted(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }

static void *option(struct link *link, int key) {
    for (unsigned i = 0; i < link->count; i++)
        if (link->keys[i] == key) return link->values[i];
    return NULL;
}

static void write_log(struct link *link, int key, const char *name) {
    if (getenv(name))
        snprintf(option(link, key), (size_t)option(link, key + 1), "%s", getenv(name));
}

int cuInit(unsigned flags) { return scripted("FAKE_INIT"); }
int cuDeviceGet(int *device, int ordinal) { *device = 7; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 75 ? scripted("FAKE_MAJOR") ?: 8 : 0;
    if (attribute == 20) *value = scripted("FAKE_MODE");
    return device == 7 && (attribute == 75 || attribute == 76 || attribute == 20) ? 0 : 1;
}
static int note(const char *event) {
    FILE *log = getenv("FAKE_LOG") ? fopen(getenv("FAKE_LOG"), "a") : NULL;
    if (log) fputs(event, log), fclose(log);
    return 0;
}
int cuDevicePrimaryCtxRetain(void **out, int device) { *out = &context; return note("retain "); }
int cuDevicePrimaryCtxRelease_v2(int device) { return note("release "); }
int cuCtxSetCurrent(void *given) { current = given; return 0; }
int cuGetErrorName(int status, const char **name) {
    *name = status == 100 ? "CUDA_ERROR_NO_DEVICE" : NULL;
    return !*name;
}
int cuLinkCreate_v2(unsigned count, int *keys, void **values, struct link **out) {
    if (current != &context || open_links++) return 201;
    *out = malloc(sizeof **out);
    **out = (struct link){count, keys, values};
    return 0;
}
int cuLinkAddData_v2(struct link *link, int type, char *data, size_t size, const char *name,
                     unsigned count, int *keys, void **values) {
    if (type != 1 || size != strlen(data) + 1 || !strstr(data, ".version")) return 1;
    if (strstr(data, "sm_90a") && option(link, 9) != (void *)0x1005a) return 209;
    for (unsigned i = 0; i < link->count; i++)
        if (link->keys[i] == 7) goto unoptimised;
    if (scripted("FAKE_OPTIMISING_HELPS")) return 0;
unoptimised:
    write_log(link, 3, "FAKE_INFO");
    write_log(link, 5, "FAKE_ERRORS");
    return scripted("FAKE_STATUS");
}
int cuLinkComplete(struct link *link, void **cubin, size_t *size) {
    *cubin = link, *size = sizeof *link;
    write_log(link, 5, "FAKE_LINK_ERRORS");
    return getenv("FAKE_LINK_ERRORS") ? 999 : 0;
}
int cuLinkDestroy(struct link *link) { free(link); open_links--; return 0; }
"""


def install(folder, monkeypatch):
    """Make the ``driver`` validator load the stand-in, until the test ends."""
    use(native.build(folder / "libcuda.so.1", SOURCE), monkeypatch)


def use(path, monkeypatch):
    """Make the ``driver`` validator look for its library at ``path``."""
    monkeypatch.setenv("CUDA_CACHE_DISABLE", "1")
    monkeypatch.setattr(driver, "_LIBRARY", str(path))
    monkeypatch.setattr(driver, "_first_gpu", cache(driver._first_gpu.__wrapped__))
    monkeypatch.setattr(driver, "_LINGER_SECONDS", 3600)
