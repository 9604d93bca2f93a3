// Two kernels with chains of dependent FMAs. The config has natural-yield patch `hot` alone.
__device__ float chains(float a, float b, float c, float k, int n = 48) {
  for (int i = 0; i < n; i++) a = fmaf(a, a, k), b = fmaf(b, b, k), c = fmaf(c, c, k);
  return a + b + c;
}

extern "C" __global__ void hot(float* p) { p[threadIdx.x] = chains(p[0], p[1], p[2], p[3]); }
extern "C" __global__ void cold(float* p) { p[threadIdx.x] = chains(p[3], p[2], p[1], p[0]); }

int main() { return 0; }
