// Stands for generated code: one big function with one call, and more arguments than fit in registers.
#include <hip/hip_runtime.h>

struct Tally { int bounces; float light; };

#define BOUNCE(u, v) if (t > u) { tally->bounces++; tally->light += t * v; t = t * u - v; } else { t += v; }
#define LAYER BOUNCE(a, b) BOUNCE(c, d) BOUNCE(e, f) BOUNCE(g, h) BOUNCE(i, j) BOUNCE(k, l) BOUNCE(m, n) BOUNCE(o, p)

__device__ double shade(Tally* tally, double a, double b, double c, double d, double e, double f, double g, double h,
                        double i, double j, double k, double l, double m, double n, double o, double p) {
  double t = a + p;
  LAYER LAYER
  return t;
}

extern "C" __global__ void surface(const double* in, double* out) {
  const double* x = in + 16 * threadIdx.x;
  Tally tally = {};
  double t = shade(&tally, x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7],
                   x[8], x[9], x[10], x[11], x[12], x[13], x[14], x[15]);
  out[threadIdx.x] = t + tally.bounces + tally.light;
}
