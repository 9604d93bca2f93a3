// Three chains of dependent FMAs, side by side. For inputs within -1 and 1, each converges.
__device__ float series(float x, float y) {
  float a = 0, b = 0, c = 0;
#pragma unroll
  for (int i = 0; i < 48; i++) {
    a = fmaf(a, x / 2, y);
    b = fmaf(b, y / 2, x);
    c = fmaf(c, x / 4, x);
  }
  return a + b + c;
}
