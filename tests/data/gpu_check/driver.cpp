// Stands in for libcuda.so.1. It runs the kernels' own source on the CPU, once, and makes up their times.
// In place of a cubin, a file may say "faster", "wrong", "zeros", "faults" or "hangs".
#include <cuda.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#define __global__
#define __device__
#define __constant__
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
using std::max;
struct float4 { float x, y, z, w; };
static struct { unsigned x, y, z; } threadIdx, blockIdx;
static ucontext_t scheduler, threads[256];

static void __syncthreads() { swapcontext(&threads[threadIdx.x], &scheduler); }
static float __shfl_down_sync(unsigned, float value, int distance) {
  static float offered[256];
  offered[threadIdx.x] = value;
  __syncthreads();
  if (threadIdx.x % 32 + distance < 32) value = offered[threadIdx.x + distance];
  __syncthreads();
  return value;
}

#include "kernels.h"

typedef void Kernel(int, int, void*, void*, void*);
struct CUmod_st { std::string image; };
struct CUfunc_st { Kernel* kernel; std::string image; };
struct CUevent_st { double time; };
static std::map<CUdeviceptr, size_t> allocations;
static bool has_context;
static double now;
static struct { Kernel* kernel; void** arguments; bool ended[256]; } block;

static void thread() {
  void** words = block.arguments;
  block.kernel(*(int*)words[0], *(int*)words[1], *(void**)words[2], *(void**)words[3], *(void**)words[4]);
  block.ended[threadIdx.x] = true;
}

static void run_block() {
  static char stacks[256][1 << 16];
  for (int i = 0; i < 256; i++) {
    getcontext(&threads[i]);
    threads[i].uc_stack = {stacks[i], 0, sizeof stacks[i]};
    threads[i].uc_link = &scheduler;
    makecontext(&threads[i], thread, 0);
  }
  for (std::fill_n(block.ended, 256, false); std::count(block.ended, block.ended + 256, false);)
    for (threadIdx.x = 0; threadIdx.x < 256; threadIdx.x++)
      if (!block.ended[threadIdx.x]) swapcontext(&scheduler, &threads[threadIdx.x]);
}

#define OK(...) { __VA_ARGS__; return CUDA_SUCCESS; }
#define IN_CONTEXT(...) OK(assert(has_context); __VA_ARGS__)
static void* within(CUdeviceptr start, size_t bytes) { return assert(bytes <= allocations.at(start)), (void*)start; }

CUresult cuInit(unsigned) {
  if (!strcmp(getenv("GPU"), "broken")) return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
  return *getenv("GPU") ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}
CUresult cuGetErrorName(CUresult status, const char** name)
    OK(*name = status == CUDA_ERROR_NO_DEVICE ? "NO_DEVICE" : "FAULT")
CUresult cuDeviceGet(CUdevice* device, int) OK(*device = 0)
CUresult cuDeviceGetName(char* name, int, CUdevice) OK(strcpy(name, "Stand-in"))
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice)
    OK(*value = getenv("GPU")[which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] - '0')
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) OK(*context = (CUcontext)&now)
CUresult cuCtxSetCurrent(CUcontext context) OK(has_context = context == (CUcontext)&now)
CUresult cuModuleLoadData(CUmodule* module, const void* image) IN_CONTEXT(*module = new CUmod_st{(const char*)image})
CUresult cuMemAlloc(CUdeviceptr* start, size_t bytes)
    IN_CONTEXT(allocations[*start = (CUdeviceptr)malloc(bytes)] = bytes)
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) IN_CONTEXT(memcpy(within(to, bytes), from, bytes))
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) IN_CONTEXT(memcpy(to, within(from, bytes), bytes))
CUresult cuMemsetD8(CUdeviceptr to, unsigned char byte, size_t bytes) IN_CONTEXT(memset(within(to, bytes), byte, bytes))
CUresult cuEventCreate(CUevent* event, unsigned) IN_CONTEXT(*event = new CUevent_st{NAN})
CUresult cuEventRecord(CUevent event, CUstream) OK(event->time = now)
CUresult cuEventSynchronize(CUevent) OK()
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) OK(*milliseconds = end->time - start->time)

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
#define ROW(name) {#name, (Kernel*)name}
  const std::map<std::string, Kernel*> kernels = {ROW(sgemm),       ROW(convolution), ROW(reduction),
                                                  ROW(tensor_gemm), ROW(hashing),     ROW(separable),
                                                  ROW(spilling)};
  OK(*function = new CUfunc_st{kernels.at(name), module->image})
}

CUresult cuLaunchKernel(CUfunction function, unsigned across, unsigned down, unsigned deep, unsigned x, unsigned y,
                        unsigned z, unsigned, CUstream, void** arguments, void**) {
  assert(deep == 1 && x == 256 && y == 1 && z == 1);
  if (function->image == "faults") return CUDA_ERROR_ILLEGAL_INSTRUCTION;
  if (function->image == "hangs") pause();
  static std::vector<char> result;
  char* out = *(char**)arguments[4];
  if (result.empty()) {
    block = {function->kernel, arguments};
    for (blockIdx.y = 0; blockIdx.y < down; blockIdx.y++)
      for (blockIdx.x = 0; blockIdx.x < across; blockIdx.x++) run_block();
    result.assign(out, out + allocations.at((CUdeviceptr)out));
  }
  std::copy(result.begin(), result.end(), out);
  if (function->image == "wrong") out[result.size() - 4] ^= 1;
  if (function->image == "zeros") memset(out, 0, result.size());
  OK(now += (function->image == "faster" ? 4 : 5) * (1 + drand48() / 100))
}
