"""Writes a cubin anew, and moves kernels from one cubin into another of the same module."""
