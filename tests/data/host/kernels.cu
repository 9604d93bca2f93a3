// Each way to launch a kernel. It compiles as CUDA and as HIP.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define API(name) hip##name
#else
#define API(name) cuda##name
#endif
#define APART extern "C" __attribute__((noinline))

__device__ int variable;

extern "C" __global__ void plain(float* p) { *p = variable; }
__global__ void shared(float* p, int n) { *p = n; }
static __global__ void hidden(float* p) { *p = 3; }
template <int N> __global__ void generic(float* p) { *p = N; }
__global__ void direct(float* p) { *p = 5; }
__global__ void unused(float* p) { *p = 6; }
__global__ void listed(float* p) { *p = 8; }

void (*table[])(float*) = {listed, nullptr};

APART void first(float* p) {
  plain<<<1, 32>>>(p);
  shared<<<1, 32>>>(p, 1);
}
APART void second(float* p) { shared<<<2, 32>>>(p, 2); }
APART void third(float* p) {
  hidden<<<3, 32>>>(p);
  generic<7><<<3, 32>>>(p);
}
APART void by_api(float* p) {
  void* arguments[] = {&p};
  (void)API(LaunchKernel)((const void*)direct, dim3(1), dim3(32), arguments, 0, 0);
}
APART int asks() {
  API(FuncAttributes) attributes;
  (void)API(FuncGetAttributes)(&attributes, (const void*)unused);
  return attributes.numRegs;
}

int main(int count, char** words) {
  float* p = (float*)words;
  first(p), second(p), third(p), by_api(p);
  return asks();
}
