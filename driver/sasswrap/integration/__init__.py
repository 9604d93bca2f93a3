"""What other build systems and JIT compilers need to know, to compile through sasswrap and to follow its config."""
