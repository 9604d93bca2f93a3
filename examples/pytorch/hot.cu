extern "C" __global__ void hot(float* p) {
  float a = p[0], b = p[1], c = p[2], k = p[3];
#pragma unroll
  for (int i = 0; i < 48; i++) a = fmaf(a, a, k), b = fmaf(b, b, k), c = fmaf(c, c, k);
  p[4] = a + b + c;
}

void launch_hot(float* p) { hot<<<1, 1>>>(p); }
