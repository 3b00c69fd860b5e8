"""The one reader of textual LLVM IR. Pure."""
