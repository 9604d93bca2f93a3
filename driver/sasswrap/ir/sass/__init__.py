"""SASS, the machine code of NVIDIA GPUs, as 128-bit words with light views over them."""
