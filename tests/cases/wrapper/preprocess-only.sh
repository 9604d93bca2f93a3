# `nvcc -E` through the cache needed a workaround in PyTorch CI.
# Right: preprocessed text on stdout equals plain nvcc's.
# Not cached: query
# https://github.com/pytorch/pytorch/pull/145012
nv -E k.cu | cmp - <($NVCC -E k.cu)
