// Compiled with -g: .file and .loc directives around an inlined and an indirect call.
#include "prelude.h"

struct Range {
  float low, high;
};

static __device__ float blend(const Range *range, float t) {
  return range->low + (range->high - range->low) * t;
}

extern "C" __global__ void remap(float *values, const Range *range, float (*ease)(float)) {
  int i = GLOBAL_X;
  float eased = ease(values[i]);
  values[i] = blend(range, eased);
}
