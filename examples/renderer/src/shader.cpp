#include "shader.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#if LLVM_VERSION_MAJOR >= 14
#include <llvm/MC/TargetRegistry.h>
#else
#include <llvm/Support/TargetRegistry.h>
#endif

#include <stdexcept>

#include "passes.h"

namespace {

#if LLVM_VERSION_MAJOR >= 21
const llvm::Triple triple("nvptx64-nvidia-cuda");
#else
constexpr char triple[] = "nvptx64-nvidia-cuda";
#endif

#if LLVM_VERSION_MAJOR >= 18
constexpr auto assembly = llvm::CodeGenFileType::AssemblyFile;
#elif LLVM_VERSION_MAJOR >= 10
constexpr auto assembly = llvm::CGFT_AssemblyFile;
#else
constexpr auto assembly = llvm::TargetMachine::CGFT_AssemblyFile;
#endif

#if LLVM_VERSION_MAJOR >= 14
using Level = llvm::OptimizationLevel;
#else
using Level = llvm::PassBuilder::OptimizationLevel;
#endif

}  // namespace

void register_nvptx() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

Machine make_machine() {
  std::string error;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target)
    throw std::runtime_error(error);
  return Machine(target->createTargetMachine(triple, "sm_75", "", llvm::TargetOptions(), {}));
}

Shader::Shader(std::string_view ir) : context_(std::make_unique<llvm::LLVMContext>()) {
  const auto buffer = llvm::MemoryBuffer::getMemBufferCopy({ir.data(), ir.size()}, "shader");
  llvm::SMDiagnostic diagnostic;
  module_ = llvm::parseIR(*buffer, diagnostic, *context_);
  std::string error;
  llvm::raw_string_ostream stream(error);
  if (!module_)
    diagnostic.print(nullptr, stream, /*ShowColors=*/false);
  if (!module_ || llvm::verifyModule(*module_, &stream))
    throw std::runtime_error(stream.str());
}

Shader::~Shader() = default;

std::string Shader::name() const {
  return llvm::sys::path::stem(module_->getSourceFileName()).str();
}

void Shader::optimise(llvm::TargetMachine &machine, const std::string &entry,
                      const ToneCurve &curve) {
  module_->setTargetTriple(triple);
  module_->setDataLayout(machine.createDataLayout());

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);

  llvm::ModulePassManager passes;
  passes.addPass(NameEntry{{}, entry});
  passes.addPass(BakeToneCurve{{}, curve});
  passes.addPass(builder.buildPerModuleDefaultPipeline(Level::O2));
  passes.run(*module_, modules);
}

std::string Shader::emit(llvm::TargetMachine &machine) {
  llvm::SmallString<0> ptx;
  llvm::raw_svector_ostream stream(ptx);
  llvm::legacy::PassManager passes;
  if (machine.addPassesToEmitFile(passes, stream, nullptr, assembly))
    throw std::runtime_error("this LLVM cannot emit PTX");
  passes.run(*module_);
  return std::string(ptx.str());
}
