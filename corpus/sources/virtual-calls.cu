// C++ virtual calls: a vtable, mangled names and weak definitions.
#include "prelude.h"

struct Field {
  __device__ virtual float distance(float x, float y) const = 0;
  __device__ virtual bool visible(int layer) const { return layer >= 0; }
};

struct Disc : Field {
  float radius;
  __device__ float distance(float x, float y) const override;
};

// Defining this here emits Disc's vtable. No constructor is used: clang 8 spells a vtable's address
// with an `inrange` that LLVM 19 no longer parses.
__device__ float Disc::distance(float x, float y) const {
  return __nvvm_sqrt_rn_f(x * x + y * y) - radius;
}

extern "C" __global__ void nearest(const Field **fields, int count, float *out) {
  int i = GLOBAL_X;
  float best = 1e30f;
#pragma nounroll
  for (int f = 0; f < count; ++f) {
    const Field *field = fields[f];
    if (!field->visible(f)) continue;
    float distance = field->distance(i % 128, i / 128);
    if (distance < best) best = distance;
  }
  out[i] = best;
}
