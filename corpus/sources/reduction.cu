// A sum over a block: dynamic shared memory, barriers, a guarded store and launch bounds.
#include "prelude.h"

extern __shared__ float partial[];

extern "C" __global__ void __launch_bounds__(256, 2) block_sum(const float *in, int n, float *sums) {
  int t = THREAD_X, i = GLOBAL_X;
  partial[t] = i < n ? in[i] : 0.0f;
  __syncthreads();
  for (int stride = 128; stride > 0; stride /= 2) {
    if (t < stride) partial[t] += partial[t + stride];
    __syncthreads();
  }
  if (t == 0) sums[BLOCK_X] = partial[0];
}
