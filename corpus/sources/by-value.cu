// Structures passed by value. Kept as bitcode: no one spelling of byval parses on every LLVM.
#include "prelude.h"

struct Particle {
  float position[3], velocity[3];
  short kind;
};

struct Forces {
  double step;
  float gravity, drag;
};

__device__ __noinline__ Particle advance(Particle particle, Forces forces) {
  particle.velocity[1] -= forces.gravity * forces.step;
  for (int axis = 0; axis < 3; ++axis) {
    particle.velocity[axis] *= forces.drag;
    particle.position[axis] += particle.velocity[axis] * forces.step;
  }
  return particle;
}

extern "C" __global__ void simulate(Particle *particles, Forces forces) {
  int i = GLOBAL_X;
  particles[i] = advance(particles[i], forces);
}
