// The dot product of each row of a with that of b. A block sums one row, always in the same order.
extern "C" __global__ void __launch_bounds__(256)
    reduction(int, int k, const float* __restrict__ a, const float* __restrict__ b, float* out) {
  __shared__ float of_warps[8];
  float sum = 0;
  for (int i = threadIdx.x; i < k; i += 256) sum += a[blockIdx.x * k + i] * b[blockIdx.x * k + i];
  for (int distance = 16; distance; distance /= 2) sum += __shfl_down_sync(0xffffffff, sum, distance);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int warp = 1; warp < 8; warp++) sum += of_warps[warp];
    out[blockIdx.x] = sum;
  }
}
