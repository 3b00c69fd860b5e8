// The renderer's shader compiler.
#pragma once

#include <string>
#include <string_view>

// Call once, before any thread compiles.
void set_up_compiler();

// From LLVM IR to PTX. Meant for many threads at once. Throws std::runtime_error on bad IR.
std::string compile_shader(std::string_view ir);
