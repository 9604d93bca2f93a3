// Lets one source be a CUDA kernel and a host function. On the host, the 32 threads of a block are coroutines.
#pragma once
typedef unsigned u32;
typedef unsigned long long u64;
#define T threadIdx.x
#define PARAMETERS const u32 *in, u32 *out, u32 a, u32 b, u32 c
// ptxas moves most uniform values to the uniform datapath itself, but not an `s` that is used in these ways.
#define USE(s, x, y) (((s) < x ? y : 3) * (y & 1 ? (s) : x) + max((u32)(s), x) * ((s) & ~x | y))

#ifdef __CUDACC__
#define KERNEL(name) extern "C" __global__ void name(PARAMETERS)
#define CALLED static __device__ __noinline__
#define ROLLED _Pragma("unroll 1")
#else
#include <ucontext.h>
#define KERNEL(name) extern "C" void name(PARAMETERS)
#define CALLED static
#define ROLLED
#define __shared__ static
#define __constant__ static

static struct Triple { u32 x, y, z; } threadIdx, blockIdx, gridDim, blockDim = {32, 1, 1};
static ucontext_t scheduler, threads[32];
static u32 offered[32], running;

static void __syncthreads() { swapcontext(&threads[T], &scheduler); }
static void __syncwarp() { __syncthreads(); }
static u32 __shfl_sync(u32, u32 value, u32 lane) {
  offered[T] = value;
  __syncthreads();
  value = offered[lane % 32];
  __syncthreads();
  return value;
}
static u32 __shfl_xor_sync(u32 all, u32 value, u32 by) { return __shfl_sync(all, value, T ^ by); }
static u32 __shfl_up_sync(u32 all, u32 value, u32 by) { return __shfl_sync(all, value, T < by ? T : T - by); }
static u32 __shfl_down_sync(u32 all, u32 value, u32 by) { return __shfl_sync(all, value, T + by > 31 ? T : T + by); }
static u32 __ballot_sync(u32 all, bool vote) {
  u32 votes = 0;
  for (u32 lane = 0; lane < 32; lane++) votes |= __shfl_sync(all, vote, lane) << lane;
  return votes;
}
static bool __any_sync(u32 all, bool vote) { return __ballot_sync(all, vote); }
static bool __all_sync(u32 all, bool vote) { return __ballot_sync(all, vote) == all; }

template <class V> static V min(V x, V y) { return x < y ? x : y; }
template <class V> static V max(V x, V y) { return x > y ? x : y; }
static int abs(int x) { return x < 0 ? 0u - x : x; }
static u32 __umulhi(u32 x, u32 y) { return (u64)x * y >> 32; }
static int __mulhi(int x, int y) { return (long long)x * y >> 32; }
static u32 __popc(u32 x) { return __builtin_popcount(x); }
static u32 __clz(u32 x) { return x ? __builtin_clz(x) : 32; }
static u32 __funnelshift_l(u32 low, u32 high, u32 by) { return ((u64)high << 32 | low) << by % 32 >> 32; }
static u32 __brev(u32 x) {
  u32 result = 0;
  for (int bit = 0; bit < 32; bit++) result |= (x >> bit & 1) << 31 - bit;
  return result;
}
static u32 __byte_perm(u32 x, u32 y, u32 selector) {
  u32 result = 0;
  for (int i = 0; i < 4; i++) result |= (((u64)y << 32 | x) >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}

static struct { void (*kernel)(PARAMETERS); const u32 *in; u32 *out, *words; } job;
static void thread() {
  job.kernel(job.in, job.out, job.words[0], job.words[1], job.words[2]);
  running &= ~(1u << T);
}

// `words` has the three scalars, the block's index and the grid's size.
extern "C" void launch(void (*kernel)(PARAMETERS), const u32 *in, u32 *out, u32 *words) {
  static char stacks[32][1 << 16];
  job = {kernel, in, out, words};
  blockIdx = {words[3], words[4], words[5]};
  gridDim = {words[6], words[7], words[8]};
  for (T = 0; T < 32; T++) {
    getcontext(&threads[T]);
    threads[T].uc_stack = {stacks[T], 0, sizeof stacks[T]};
    threads[T].uc_link = &scheduler;
    makecontext(&threads[T], thread, 0);
  }
  for (running = ~0u; running;)
    for (T = 0; T < 32; T++)
      if (running >> T & 1) swapcontext(&scheduler, &threads[T]);
}
#endif
