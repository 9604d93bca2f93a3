"""LLVM IR. It is read as the text that the toolchain's own `opt` prints, and rewritten by that `opt`."""
