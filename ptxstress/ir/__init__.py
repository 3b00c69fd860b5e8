"""Reading textual LLVM IR. Everything here is a pure function of text."""
