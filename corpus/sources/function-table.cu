// A stack machine whose operations are called through a table of function pointers.
#include "prelude.h"

typedef int (*Operation)(int, int);

__device__ int add(int a, int b) { return a + b; }
__device__ int multiply(int a, int b) { return a * b; }
__device__ int shift(int a, int b) { return a << (b & 31); }
__device__ int larger(int a, int b) { return a > b ? a : b; }

__device__ Operation operations[4] = {add, multiply, shift, larger};

extern "C" __global__ void interpret(const unsigned char *program, int length, int *values) {
  int i = GLOBAL_X;
  int top = values[i], below = i;
#pragma nounroll
  for (int pc = 0; pc < length; ++pc) {
    int next = operations[program[pc] & 3](top, below);
    below = operations[(program[pc] >> 2) & 3](top, program[pc] >> 4);
    top = next;
  }
  values[i] = top;
}
