// For each line "SM REGISTERS SHARED BARRIERS THREADS", the resident warps, the most there can be, and the limiters.
#include <cstdio>
#include <cuda/__device/arch_traits.h>
#include <cuda_occupancy.h>

// libcu++ refers to this, and the test links no runtime.
extern "C" const char* cudaGetErrorString(cudaError_t) { return ""; }

int main() {
  int sm, registers, shared, barriers, threads;
  while (scanf("%d %d %d %d %d", &sm, &registers, &shared, &barriers, &threads) == 5) {
    // libcu++ lacks two chips: sm_72 has the limits of sm_70, and sm_101 is the old name of sm_110.
    auto traits = cuda::arch_traits_for(cuda::compute_capability{sm == 72 ? 70 : sm == 101 ? 110 : sm});
    cudaOccDeviceProp device;
    device.computeMajor = sm / 10;
    device.computeMinor = sm % 10;
    device.maxThreadsPerBlock = traits.max_threads_per_block;
    device.maxThreadsPerMultiprocessor = traits.max_threads_per_multiprocessor;
    device.regsPerBlock = traits.max_registers_per_block;
    device.regsPerMultiprocessor = traits.max_registers_per_multiprocessor;
    device.warpSize = traits.warp_size;
    device.sharedMemPerBlock = traits.max_shared_memory_per_block;
    device.sharedMemPerMultiprocessor = traits.max_shared_memory_per_multiprocessor;
    device.sharedMemPerBlockOptin = traits.max_shared_memory_per_block_optin;
    device.reservedSharedMemPerBlock = traits.reserved_shared_memory_per_block;
    device.numSms = 1;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = registers;
    kernel.sharedSizeBytes = shared;
    kernel.numBlockBarriers = barriers;
    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, 0)) return 1;
    int warps = result.activeBlocksPerMultiprocessor * ((threads + 31) / 32);
    printf("%d %d %u\n", warps, traits.max_threads_per_multiprocessor / 32, result.limitingFactors);
  }
}
