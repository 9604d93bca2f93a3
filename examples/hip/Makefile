# `make compare` builds the kernel with and without sasswrap, and shows the resources of both. It needs no GPU.
export HIP_PLATFORM = amd
ARCH ?= gfx90a
# The last flag makes LLVM treat this short function as it does one of over 1,100 blocks.
FLAGS = --offload-arch=$(ARCH) --hipcc-func-supp -mllvm -amdgpu-inline-max-bb=1

surface.o: surface.hip
	sasswrap-hipcc $(FLAGS) -MMD -c $< -o $@

plain.o: surface.hip
	hipcc $(FLAGS) -c $< -o $@

compare: plain.o surface.o
	sasswrap inspect plain.o
	sasswrap inspect surface.o

.PHONY: compare
-include surface.d
