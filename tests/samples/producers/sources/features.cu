// Many kinds of call, declaration and operand in one small file.
struct Sample { double weight; float value[3]; char tag; };
struct Shape { __device__ virtual float area(float) const = 0; };
struct Square : Shape { __device__ float area(float s) const override { return s * s; } };
struct Disc : Shape { __device__ float area(float r) const override { return 3.14159f * r * r; } };

extern __device__ float elsewhere(float, short);
extern __shared__ float scratch[];
__constant__ float gains[4] = {0.5f, 1.0f, 2.0f, 4.0f};
__device__ int hits;
__device__ int *hit_counter = &hits;

__device__ __noinline__ Sample scale(Sample s, float by) { s.value[1] *= by; return s; }
__device__ __noinline__ float halve(float x) { return x / 2; }
__device__ __noinline__ float square(float x) { return x * x; }
__device__ __noinline__ int depth(int n) { return n < 2 ? n : depth(n - 1) + depth(n - 2); }
__device__ float (*steps[2])(float) = {halve, square};

extern "C" __global__ void __launch_bounds__(128, 2)
features(float *out, Sample sample, Shape **shapes, int n) {
  int i = threadIdx.x;
  if (i >= n) return;
  Square tile;
  Disc disc;
  const Shape *shape = n & 1 ? &tile : n & 2 ? (const Shape *)&disc : shapes[i];
  float x = steps[i & 1](scale(sample, gains[i & 3]).value[1]) + shape->area(out[i]);
  int lane;
  asm volatile("{ .reg .pred odd; .reg .b32 bit;\n"
               "mov.u32 %0, %%laneid; and.b32 bit, %0, 1; setp.eq.u32 odd, bit, 1;\n"
               "@!odd bra DONE; neg.s32 %0, %0; DONE: }" : "=r"(lane));
  scratch[i] = elsewhere(x, lane) + depth(n);
  __syncthreads();
  if (atomicAdd(hit_counter, 1) == 0) printf("first { was %d; // not a comment\n", i);
  out[i] = scratch[n - 1 - i];
}
