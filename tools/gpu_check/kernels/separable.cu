// Calls a function in another unit for each element, so that its passes run at the device link.
__device__ float series(float x, float y);

extern "C" __global__ void __launch_bounds__(256) separable(int n, int, const float* a, const float* b, float* out) {
  const int i = (blockIdx.y * 16 + threadIdx.x / 16) * n + blockIdx.x * 16 + threadIdx.x % 16;
  out[i] = series(a[i], b[i]);
}
