"""The package that the SCons tool will live in. It has no builders yet: name `sasswrap-nvcc` as a compiler."""
