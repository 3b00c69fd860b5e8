// A tiled matrix product: static shared memory and an unrolled loop, for two element types.
#include "prelude.h"

constexpr int TILE = 4;

template <typename T> __global__ void multiply(const T *a, const T *b, T *c, int n) {
  __shared__ T left[TILE][TILE], right[TILE][TILE];
  int x = THREAD_X, y = THREAD_Y;
  int row = BLOCK_Y * TILE + y, column = BLOCK_X * TILE + x;
  T sum = 0;
  for (int base = 0; base < n; base += TILE) {
    left[y][x] = a[row * n + base + x];
    right[y][x] = b[(base + y) * n + column];
    __syncthreads();
    for (int k = 0; k < TILE; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

template __global__ void multiply(const float *, const float *, float *, int);
template __global__ void multiply(const double *, const double *, double *, int);
