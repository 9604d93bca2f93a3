// Kernels for scalar-to-uniform, in which ptxas leaves uniform values in ordinary registers.
#include "kernel.h"
#define START u32 x = in[T], y = in[32 + T]; if (x % 8 == 0) return

KERNEL(three) {
  START;
  out[T] = USE((blockIdx.x ^ 0x55) * 0x9E3779B9, x, y);
}

KERNEL(chain) {
  START;
  u32 s = blockIdx.y * 0x12345679 + blockIdx.z;
  out[T] = USE(__byte_perm((s >> 3) + 9, s * s, 0x1504) ^ s, x, y);
}

KERNEL(swapped) {
  START;
  u32 s = blockIdx.x * 0x9E3779B9;
  out[T] = s & ~x | y;
  out[32 + T] = s - x - y;
  out[64 + T] = s < x ? y : 3;
  out[96 + T] = y & 1 ? s : x;
  out[128 + T] = max(s, x);
}

// Each round the lanes part, read the uniform value, and meet again.
KERNEL(rounds) {
  START;
  u32 s = blockIdx.x;
  ROLLED for (u32 i = 0; i < 5; i++) {
    s = (s ^ 77) * 0x9E3779B9;
    ROLLED for (u32 n = x & 3; n; n--) x = in[x & 63] + USE(s, x, y);
    x += i;
  }
  out[T] = x;
}

// The lanes leave the loop at different rounds, each with the value of its last.
KERNEL(uneven) {
  START;
  u32 s = blockIdx.x;
  ROLLED do {
    s = (s ^ 77) * 0x9E3779B9;
    x = in[USE(s, x, y) & 63] + x / 2;
  } while (x & 2 && ++y % 8);
  out[T] = USE(s, x, y);
}

// Each side of a divergent branch leaves a uniform value of its own.
KERNEL(two_sides) {
  START;
  u32 s = blockIdx.x * 0x9E3779B9;
  if (x & 16) {
    ROLLED for (u32 n = x & 3; n; n--) x += in[x & 63];
    s = ~blockIdx.y * 0x85EBCA6B;
  }
  out[T] = USE(s, x, y);
}

CALLED u32 scale(u32 x) {
  ROLLED for (u32 n = x & 3; n; n--) x = x * gridDim.x + (blockIdx.z ^ gridDim.y);
  return x;
}
KERNEL(calling) {
  START;
  out[32 + T] = USE(blockIdx.x * 0x9E3779B9, x, y);
  x = scale(x);
  out[T] = USE(blockIdx.y * 0x85EBCA6B, x, y);
}
