// The three mistakes that the build can switch on, each beside its cure.
#include "compiler.h"

#include <cmath>
#include <cstdio>

#include "shader.h"

namespace {

std::string entry_name(const std::string &shader) {
#if STATIC_BUFFER
  static char name_buffer[128];  // another thread may write its own name before this one is copied
#else
  char name_buffer[128];
#endif
  std::snprintf(name_buffer, sizeof name_buffer, "__closesthit__%s", shader.c_str());
  return name_buffer;
}

ToneCurve measure_tone_curve() {
  ToneCurve curve;
  for (size_t step = 0; step < curve.size(); ++step)
    curve[step] = std::pow(step / (curve.size() - 1.0f), 1 / 2.2f);
  return curve;
}

const ToneCurve &tone_curve() {
#if LAZY_SETUP
  static ToneCurve curve;
  static bool curve_is_ready;
  if (!curve_is_ready) {
    curve_is_ready = true;  // a second thread goes on with a curve of zeros
    curve = measure_tone_curve();
  }
#else
  static const ToneCurve curve = measure_tone_curve();  // C++ makes a second thread wait
#endif
  return curve;
}

#if CACHED_MACHINE
Machine cached_machine;  // it looks constant, but LLVM writes to it in every compile
#endif

}  // namespace

void set_up_compiler() {
  register_nvptx();
#if CACHED_MACHINE
  cached_machine = make_machine();
#endif
}

std::string compile_shader(std::string_view ir) {
#if CACHED_MACHINE
  const Machine &machine = cached_machine;
#else
  const Machine machine = make_machine();
#endif
  Shader shader(ir);
  shader.optimise(*machine, entry_name(shader.name()), tone_curve());
  return shader.emit(*machine);
}
