# With a wrapper or symlink away from the toolkit, CMake or nvcc lost the toolkit root, or the wrong nvcc was picked
# from PATH.
# Right: the verbose probe still shows the real TOP, and --version is untouched.
# Not cached: failed query
# https://github.com/conda-forge/nvcc-feedstock/issues/56
# https://github.com/mjun0812/flash-attention-prebuild-wheels/pull/118
# https://github.com/pytorch/pytorch/issues/8092
nv -v __probe 2>&1 | grep -q "TOP=$(dirname $NVCC)/.."
nv --version | cmp - <($NVCC --version)
