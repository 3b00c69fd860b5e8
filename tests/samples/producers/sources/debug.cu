// Small enough to keep with full debug information.
__device__ int twice(int x) { return 2 * x; }

extern "C" __global__ void apply(int *out, int (*f)(int)) {
  int i = threadIdx.x;
  if (i < 8) out[i] = f(twice(i));
}
