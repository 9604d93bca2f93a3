// C = A B on the tensor cores, from halves to floats. A block makes 128x128 of C, and each of its 8 warps 32x64.
#include <mma.h>

extern "C" __global__ void __launch_bounds__(256)
    tensor_gemm(int n, int k, const half* __restrict__ a, const half* __restrict__ b, float* c) {
  using namespace nvcuda::wmma;
  const int warp = threadIdx.x / 32, top = blockIdx.y * 128 + warp / 2 * 32, left = blockIdx.x * 128 + warp % 2 * 64;
  fragment<matrix_a, 16, 16, 16, half, row_major> rows[2];
  fragment<matrix_b, 16, 16, 16, half, row_major> columns[4];
  fragment<accumulator, 16, 16, 16, float> sums[8];
#pragma unroll
  for (int i = 0; i < 8; i++) fill_fragment(sums[i], 0.f);

  for (int step = 0; step < k; step += 16) {
#pragma unroll
    for (int i = 0; i < 2; i++) load_matrix_sync(rows[i], a + (top + 16 * i) * k + step, k);
#pragma unroll
    for (int i = 0; i < 4; i++) load_matrix_sync(columns[i], b + step * n + left + 16 * i, n);
#pragma unroll
    for (int i = 0; i < 8; i++) mma_sync(sums[i], rows[i / 4], columns[i % 4], sums[i]);
  }

#pragma unroll
  for (int i = 0; i < 8; i++)
    store_matrix_sync(c + (top + i / 4 * 16) * n + left + i % 4 * 16, sums[i], n, mem_row_major);
}
