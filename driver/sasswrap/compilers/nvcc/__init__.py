"""The adapter for nvcc. `command`, `flags` and `gcc_flags` are on the cache-hit path."""
