// Compiled with -O0: optnone functions, and every variable in local memory.
#include "prelude.h"

__constant__ float weights[3] = {0.25f, 0.5f, 0.25f};

__device__ int clamp(int value, int limit) {
  if (value < 0) return 0;
  return value < limit ? value : limit - 1;
}

extern "C" __global__ void blur(const float *in, float *out, int n, float (*tone)(float)) {
  int i = GLOBAL_X;
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < 3; ++k) sum += weights[k] * in[clamp(i + k - 1, n)];
  out[i] = tone(sum);
}
