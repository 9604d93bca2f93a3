// Kernels for checking the interpreter: each aims at one family of instructions.
#include "kernel.h"
#define LOAD u32 x = in[T], y = in[32 + T]
#define OUT(row) out[32 * (row) + T]

KERNEL(arithmetic) {
  LOAD;
  OUT(0) = x + y - a;
  OUT(1) = x * y + b;
  OUT(2) = __umulhi(x, y) + __mulhi(x, c);
  OUT(3) = x * 16 + y;
  OUT(4) = min(x, y) ^ max((int)x, (int)a);
  OUT(5) = abs((int)x >> 1) + min(x + a, y);
  OUT(6) = x / 7 + (int)y % 10;
  OUT(7) = y - x * 4;
}

KERNEL(bits) {
  LOAD;
  OUT(0) = (x & y) | (~x & a);
  OUT(1) = x << (y & 31) ^ x >> (a & 31);
  OUT(2) = (int)x >> (y & 31);
  OUT(3) = __popc(x) + 64 * __clz(y);
  OUT(4) = __brev(x) + __funnelshift_l(x, y, b);
  OUT(5) = __byte_perm(x, y, c & 0x7777) + __byte_perm(x, y, 0x2604);
  OUT(6) = (signed char)x + (short)y + ((int)(x << 9) >> 20);
  OUT(7) = (x >> 7) + y;
}

KERNEL(wide) {
  LOAD;
  u64 p = (u64)x << 32 | y, q = (u64)in[T ^ 1] << 32 | a, *wide = (u64 *)out;
  wide[T] = p + q - ((u64)b << 32 | c);
  wide[32 + T] = p * q + (long long)(int)x * (int)b;
  wide[64 + T] = p << (x & 63) ^ (long long)q >> (y & 63);
  wide[96 + T] = (p < q) + 2 * ((long long)p >= (long long)q) + 4 * (p == q) + q * 8;
}

KERNEL(whole_warp) {
  u32 s = (a + blockIdx.x) * b - gridDim.y * blockDim.x;
  u64 w = (u64)s * c + blockIdx.z;
  s = (s >> 3 ^ c) + (blockIdx.y << (a & 7)) + min(a, b) + __byte_perm(s, c, 0x1054);
  OUT(0) = in[T] ^ s;
  OUT(1) = in[T] + (u32)(w >> 32);
}

KERNEL(predicates) {
  LOAD;
  bool p = x < y, q = (int)x > (int)a, r = y & 8;
  OUT(0) = p && q || r ? x : y;
  OUT(1) = p != r ? a : 5;
  if (x & 1) OUT(2) = 1;
  if (x & 2) OUT(3) = 2;
  if (x & 4) OUT(4) = 3;
  if (x & 8) OUT(5) = 4;
  if (x & 16) OUT(6) = 5;
}

__constant__ u32 primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
KERNEL(memories) {
  LOAD;
  __shared__ u32 tile[32];
  u32 own[16];
  ROLLED for (u32 i = 0; i < 16; i++) own[i] = x * i;
  tile[T] = y;
  __syncthreads();
  OUT(0) = tile[x & 31] + own[y & 15];
  OUT(1) = primes[x & 7] + primes[a & 7];
  OUT(2) = ((const signed char *)in)[y & 255] + ((const unsigned short *)in)[x & 127];
  ((unsigned char *)(out + 96))[T] = x;
}

KERNEL(lanes) {
  LOAD;
  OUT(0) = __shfl_sync(~0u, x, y & 31);
  OUT(1) = __shfl_up_sync(~0u, x, 3) - __shfl_down_sync(~0u, y, 5);
  OUT(2) = __ballot_sync(~0u, x > y);
  OUT(3) = __any_sync(~0u, x < 2) + 2 * __all_sync(~0u, y != 1);
  for (u32 by = 16; by; by /= 2) x += __shfl_xor_sync(~0u, x, by);
  OUT(4) = x;
}

// The shuffle and the ballot are right only if the lanes have met again.
KERNEL(reconverging) {
  LOAD;
  ROLLED for (u32 n = x & 7; n; n--) y = y * 3 + in[y & 63];
  OUT(0) = __shfl_xor_sync(~0u, y, 1);
  if (x & 8) {
    ROLLED for (u32 n = y & 3; n; n--) x += in[x & 63];
  } else
    OUT(1) = y;
  __syncwarp();
  OUT(2) = __ballot_sync(~0u, x & 1);
}

KERNEL(leaving) {
  LOAD;
  if (x % 4 == 0) return;
  ROLLED for (u32 i = 0; i < 3 + (a & 3); i++) {
    ROLLED for (u32 j = 0; j < (y & 7); j++) {
      x = x * 5 + in[x & 63];
      if (x % 16 == 1) goto done;
      if (x % 16 == 2) break;
      if (x % 32 == 3) return;
    }
    OUT(1) += x;
  }
done:
  OUT(0) = x;
}

CALLED u32 steps(u32 x) {
  u32 count = 0;
  for (x = x % 16 + 1; x != 1; count++) x = x & 1 ? 3 * x + 1 : x / 2;
  return count;
}
KERNEL(calling) {
  LOAD;
  OUT(0) = steps(x) + (y & 1 ? steps(y + a) : b);
}
