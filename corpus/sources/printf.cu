// Device printf: string constants, an argument buffer on the stack and an external vprintf.
#include "prelude.h"

extern "C" __global__ void report(const float *values, const char *label, long long step) {
  int i = GLOBAL_X;
  if (i == 0) printf("step %lld { \"%s\" }\n", step, label);
  if (values[i] != values[i]) printf("thread %d: not a number\n", i);
  else if (values[i] < 0) printf("thread %d: %f at %p\n", i, values[i], values + i);
}
