"""clang and hipcc: HIP, CUDA and OpenMP offload, by the old driver and the new."""
