// Kernels for the tests of moves: a loop with loads that have room, a tile behind a barrier, spills, and a call.
extern "C" __global__ void looped(float* out, const float* a, const float* b, unsigned n) {
  float sum = 0, x = 1, y = 2;
#pragma unroll 1
  for (unsigned i = threadIdx.x; i < n; i += 32) {
    const float p = a[i], q = b[i];
#pragma unroll
    for (int j = 0; j < 6; j++) x = fmaf(x, x, y), y = fmaf(y, y, x);
    sum += p * x + q * y;
  }
  out[threadIdx.x] = sum;
}

extern "C" __global__ void tiled(float* p) {
  __shared__ float tile[64];
  tile[threadIdx.x] = p[threadIdx.x];
  __syncthreads();
  p[threadIdx.x] = tile[63 - threadIdx.x] * 3;
}

extern "C" __global__ void __launch_bounds__(1024, 2) spilling(float* p, int n) {
  float v[36];
#pragma unroll
  for (int i = 0; i < 36; i++) v[i] = p[i * 1024 + threadIdx.x];
#pragma unroll 1
  for (int step = 0; step < n; step++)
#pragma unroll
    for (int i = 0; i < 36; i++) v[i] = fmaf(v[i], v[(i + 7) % 36], p[step + i]);
#pragma unroll
  for (int i = 0; i < 36; i++) p[i * 1024 + threadIdx.x] = v[i];
}

__device__ __noinline__ float scaled(float x, float* p) { return x * p[threadIdx.x + 9] + 1; }

extern "C" __global__ void calling(float* p) {
  const int i = threadIdx.x;
  p[i] = scaled(p[i], p) + p[i + 64];
}

// ptxas returns from this one with both loads in flight, and lets the kernel wait for them.
__device__ __noinline__ float2 fetched(const float* p, const float* q) { return {p[threadIdx.x], q[threadIdx.x * 5]}; }

extern "C" __global__ void returning(float* p, const float* q) {
  const float2 pair = fetched(p, q);
  p[threadIdx.x * 3] = pair.x * q[7] + pair.y;
}

extern "C" __global__ void two_loads(float* p, const float* q, const float* r) {
  const int i = threadIdx.x;
  p[i] = q[i] * r[i * 1024 + 7];
}
