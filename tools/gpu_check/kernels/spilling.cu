// A thread keeps 96 values alive at once, so it spills under any bound that gives it fewer registers than that.
__constant__ float weights[4] = {0.5f, 0.25f, -0.5f, 0.125f};
__device__ float bias = 0.75f;

extern "C" __global__ void spilling(int n, int, const float* a, const float* b, float* out) {
  const int row = blockIdx.y * 16 + threadIdx.x / 16, column = blockIdx.x * 16 + threadIdx.x % 16;
  float kept[96];
#pragma unroll
  for (int i = 0; i < 96; i++) kept[i] = a[row * n + (column + i) % n];
#pragma unroll 1
  for (int round = 0; round < 4; round++) {
    const float scale = b[(row + round) % n * n + column] * weights[round];
#pragma unroll
    for (int i = 0; i < 96; i++) kept[i] += scale * kept[(i + 37) % 96];
  }
  float sum = bias;
#pragma unroll
  for (int i = 0; i < 96; i++) sum += kept[i];
  out[row * n + column] = sum / (2 + b[row * n + column]);
}
