// The renderer's own passes, which run ahead of LLVM's.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>

#include "shader.h"

// Gives a shader's `main` the name by which the renderer launches it.
struct NameEntry : llvm::PassInfoMixin<NameEntry> {
  std::string entry;

  llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &) {
    if (llvm::Function *function = module.getFunction("main"))
      function->setName(entry);
    return llvm::PreservedAnalyses::none();
  }
};

// Defines `tone_curve`, which shaders only declare, so that the optimiser can fold its values.
struct BakeToneCurve : llvm::PassInfoMixin<BakeToneCurve> {
  ToneCurve curve;

  llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &) {
    const llvm::ArrayRef<float> steps(curve);
    llvm::Constant *values = llvm::ConstantDataArray::get(module.getContext(), steps);
    llvm::GlobalVariable *table = module.getGlobalVariable("tone_curve");
    if (!table || table->getValueType() != values->getType())
      return llvm::PreservedAnalyses::all();
    table->setInitializer(values);
    table->setLinkage(llvm::GlobalValue::InternalLinkage);
    return llvm::PreservedAnalyses::none();
  }
};
