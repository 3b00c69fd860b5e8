// What clang needs to compile CUDA with no toolkit.
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#include <__clang_cuda_builtin_vars.h>
extern "C" __device__ int printf(const char *, ...);
static __device__ int atomicAdd(int *p, int v) { return __nvvm_atom_add_gen_i(p, v); }
