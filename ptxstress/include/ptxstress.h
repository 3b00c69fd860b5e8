/* Lets ptxstress call your own compiler:  ptxstress run --llvm ./libmine.so:compile_ptx FILES
 *
 *     #include <ptxstress.h>
 *
 *     PTXSTRESS_EXPORT int compile_ptx(const char *input, size_t size, char **output) {
 *         try {
 *             return ptxstress_ptx(output, my_compile(input, size).c_str());
 *         } catch (const std::exception &error) {
 *             return ptxstress_error(output, error.what());
 *         }
 *     }
 *
 *     PTXSTRESS_EXPORT void compile_ptx_init(void) { my_set_up(); }   // optional
 *
 * The function may have any name. It is called from many threads at once. `input` is one file's
 * content, with a NUL after its last byte. It returns 0 with the PTX in `*output`, or anything else
 * with a message there or null. `*output` is NUL-terminated and from malloc; ptxstress frees it.
 * NAME_init, if there is one, is called once in each process, before any thread starts.
 *
 * The header is for C and C++, and there is nothing to link. `ptxstress.get_include()` gives its
 * folder. You may copy it into your project.
 */
#ifndef PTXSTRESS_H
#define PTXSTRESS_H

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* Gives a function C linkage, and exports it even under -fvisibility=hidden. */
#ifdef __cplusplus
#define PTXSTRESS_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define PTXSTRESS_EXPORT __attribute__((visibility("default")))
#endif

typedef int ptxstress_function(const char *input, size_t size, char **output);

/* Hands over a copy of `ptx`. Returns what the function should. */
static inline int ptxstress_ptx(char **output, const char *ptx) {
    const size_t size = strlen(ptx) + 1;
    *output = (char *)malloc(size);
    if (!*output)
        return 1;
    memcpy(*output, ptx, size);
    return 0;
}

/* Hands over a copy of `message`, the reason for refusing the input. Returns the same way. */
static inline int ptxstress_error(char **output, const char *message) {
    ptxstress_ptx(output, message);
    return 1;
}

#endif
