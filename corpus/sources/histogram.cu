// Atomics on shared and global memory, of several widths, and a compare-and-swap loop.
#include "prelude.h"

__device__ long long total;
__device__ int brightest;
__device__ int checksum;

extern "C" __global__ void histogram(const unsigned char *pixels, int *bins) {
  __shared__ int local[256];
  int t = THREAD_X, pixel = pixels[GLOBAL_X];
  local[t] = 0;
  __syncthreads();
  __nvvm_atom_add_gen_i(&local[pixel], 1);
  __nvvm_atom_add_gen_ll(&total, pixel);
  __nvvm_atom_max_gen_i(&brightest, pixel);
  int expected, seen = checksum;
  do {
    expected = seen;
    seen = __nvvm_atom_cas_gen_i(&checksum, expected, expected * 31 + pixel);
  } while (seen != expected);
  __syncthreads();
  __nvvm_atom_add_gen_i(&bins[t], local[t]);
}
