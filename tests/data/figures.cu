// Kernels with each thing that `ptxas -v` reports, when they are compiled with -maxrregcount=24.
__constant__ float table[10] = {1, 2, 3};

template <int N> __device__ __forceinline__ float mix(float* p, int n) {
  float v[N], sum = 0;
#pragma unroll
  for (int i = 0; i < N; i++) v[i] = p[i * n];
#pragma unroll 1
  for (int k = 0; k < n; k++) {
#pragma unroll
    for (int i = 0; i < N; i++) v[i] = fmaf(v[i], v[(i + 7) % N], p[k]);
  }
#pragma unroll
  for (int i = 0; i < N; i++) p[i * n] = v[i];
  return sum + v[0];
}

__device__ __noinline__ float heavy(float* p, int n) {
  asm volatile("bar.sync 3;");
  return mix<28>(p, n);
}
__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) * fib(n - 2) + 1; }
__device__ __noinline__ float light(float* p, int n) {
  volatile float kept[2] = {p[0], p[n]};
  return kept[0] + kept[1];
}
__device__ float (*choices[2])(float*, int) = {heavy, light};

extern "C" {
__global__ void spiller(float* p, int n) { mix<28>(p, n); }
__global__ void __launch_bounds__(96) array(float* p, int n) {
  __shared__ float tile[100];
  float v[64];
#pragma unroll 1
  for (int i = 0; i < n; i++) v[i] = p[i];
  tile[n] = 1;
  __syncthreads();
  p[0] = v[n / 2] + tile[threadIdx.x];
}
__global__ void caller(float* p, int n) { p[0] = heavy(p, n) + table[n]; }
__global__ void recursive(int* p) { p[0] = fib(p[1]); }
__global__ void indirect(float* p, int n) { p[0] = choices[n](p, n); }
__global__ void dynamic(float* p) {
  extern __shared__ float rest[];
  rest[threadIdx.x] = *p;
}
}
