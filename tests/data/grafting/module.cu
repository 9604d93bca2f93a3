// A module with what ties kernels together: variables, shared callees, library functions, printf and jump tables.
#include <cstdio>

__device__ float table[64] = {1, 2, 3};
__device__ float zeros[32];
__constant__ float coefficients[16] = {4, 5, 6};

__device__ __noinline__ float helper(float x, int i) { return x / table[i & 63] + coefficients[i & 15]; }
__device__ __noinline__ float other(float x, int i) { return x * 3 + i; }
__device__ float (*pointers[2])(float, int) = {helper, other};
__device__ __forceinline__ float twist(float a, float b) { return a * b + 1; }

extern "C" __global__ void first(float* p) {
  __shared__ float s[64];
  s[threadIdx.x] = p[0];
  __syncthreads();
  p[threadIdx.x] = helper(s[63 - threadIdx.x], 3) + zeros[threadIdx.x];
}

extern "C" __global__ void hot(float* p, int n) {
  float a[40];
#pragma unroll
  for (int i = 0; i < 40; i++) a[i] = ((volatile float*)p)[i];
  switch (n) {
    case 0: a[0] += 1; break;
    case 1: a[1] *= a[2]; break;
    case 2: a[3] -= a[4]; break;
    case 3: a[5] = zeros[5]; break;
    case 4: a[6] = a[7] * 1.2345678; break;
    case 5: a[8] = helper(a[9], n); break;
    case 6: a[10] = a[11] / a[12];
  }
#pragma unroll
  for (int i = 0; i < 40; i++) ((volatile float*)p)[i] = twist(a[39 - i], a[i * 7 % 40]);
}

extern "C" __global__ void talks(float* p) { printf("%f\n", p[0] / p[1]); }

#ifdef POINTERS
extern "C" __global__ void indirect(float* p, int i) { p[0] = pointers[i](p[1], i); }
#endif

extern "C" __global__ void last(float* p) {
  extern __shared__ float d[];
  d[threadIdx.x] = p[1];
  __syncthreads();
  p[0] = d[3] + coefficients[2];
}
