// The function that `ptxstress run --llvm libshade.so:compile_ptx` calls.
#include <ptxstress.h>

#include <exception>

#include "compiler.h"

PTXSTRESS_EXPORT void compile_ptx_init() { set_up_compiler(); }

PTXSTRESS_EXPORT int compile_ptx(const char *input, size_t size, char **output) {
  try {
    return ptxstress_ptx(output, compile_shader({input, size}).c_str());
  } catch (const std::exception &error) {
    return ptxstress_error(output, error.what());
  }
}
