// Mixes the bits of seven elements in eight with a key that all threads share, as a dropout mask does. After the early
// return, ptxas computes the key in ordinary registers, which leaves work for scalar-to-uniform.
extern "C" __global__ void __launch_bounds__(256)
    hashing(int n, int, const unsigned* a, const unsigned* b, float* out) {
  const int i = (blockIdx.y * 16 + threadIdx.x / 16) * n + blockIdx.x * 16 + threadIdx.x % 16;
  const unsigned x = a[i], y = b[i];
  if (x % 8 == 0) return;
  const unsigned key = (blockIdx.z ^ 0x55) * 0x9E3779B9;
  const unsigned mixed = (key < x ? y : 3) * (y & 1 ? key : x) + max(key, x) * ((key & ~x) | y);
  out[i] = mixed >> 8;
}
