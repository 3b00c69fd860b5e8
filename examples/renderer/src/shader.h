// What the renderer needs of LLVM, without LLVM's headers.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

using Machine = std::shared_ptr<llvm::TargetMachine>;
using ToneCurve = std::array<float, 16>;

void register_nvptx();
Machine make_machine();

// One module in a context of its own. Errors are thrown as std::runtime_error.
class Shader {
 public:
  explicit Shader(std::string_view ir);
  ~Shader();

  // The stem of its source file's name.
  std::string name() const;
  void optimise(llvm::TargetMachine &machine, const std::string &entry, const ToneCurve &curve);
  std::string emit(llvm::TargetMachine &machine);

 private:
  std::unique_ptr<llvm::LLVMContext> context_;
  std::unique_ptr<llvm::Module> module_;
};
