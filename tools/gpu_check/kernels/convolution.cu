// An n x n image with a 7x7 filter, and zeros past its edges. A block of 256 threads makes 32x32 pixels.
extern "C" __global__ void __launch_bounds__(256)
    convolution(int n, int, const float* __restrict__ image, const float* __restrict__ filter, float* out) {
  __shared__ float tile[38][38];
  const int left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int i = threadIdx.x; i < 38 * 38; i += 256) {
    const int x = left + i % 38 - 3, y = top + i / 38 - 3;
    tile[i / 38][i % 38] = x >= 0 && x < n && y >= 0 && y < n ? image[y * n + x] : 0.f;
  }
  __syncthreads();

  const int x = threadIdx.x % 32, y = threadIdx.x / 32 * 4;
  float sums[4] = {};
#pragma unroll
  for (int tap = 0; tap < 49; tap++) {
    const float weight = filter[tap];
#pragma unroll
    for (int row = 0; row < 4; row++) sums[row] += weight * tile[y + row + tap / 7][x + tap % 7];
  }
#pragma unroll
  for (int row = 0; row < 4; row++) out[(top + y + row) * n + left + x] = sums[row];
}
