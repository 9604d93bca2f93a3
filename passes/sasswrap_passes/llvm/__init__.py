"""Passes on LLVM IR."""
