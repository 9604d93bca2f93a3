"""Real kernels, plain and under each pass, and a program that compares and times them on an NVIDIA GPU."""
