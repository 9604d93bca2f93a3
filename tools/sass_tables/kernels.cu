// Kernels that are never run. They make ptxas emit what NVIDIA's libraries rarely use.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <mma.h>
#include <stdint.h>
#include <stdio.h>

#define KERNEL(name) extern "C" __global__ void name
#define T threadIdx.x
#define ROUNDINGS(f, ...) f##_rn(__VA_ARGS__) + f##_rz(__VA_ARGS__) + f##_ru(__VA_ARGS__) + f##_rd(__VA_ARGS__)
typedef unsigned long long u64;
__constant__ float table[256];
__device__ int counter;

template <class A, class B> __device__ void convert(void* p, int n) { ((B*)p)[T + 64 * n] = (B)((volatile A*)p)[T]; }
template <class A> __device__ void convert_all(void* p) {
  convert<A, int8_t>(p, 1), convert<A, uint8_t>(p, 2), convert<A, int16_t>(p, 3), convert<A, uint16_t>(p, 4);
  convert<A, int>(p, 5), convert<A, unsigned>(p, 6), convert<A, long long>(p, 7), convert<A, u64>(p, 8);
  convert<A, float>(p, 9), convert<A, double>(p, 10);
}
KERNEL(conversions)(void* p, float f, double d, int i, long long l) {
  convert_all<int8_t>(p), convert_all<uint8_t>(p), convert_all<int16_t>(p), convert_all<uint16_t>(p);
  convert_all<int>(p), convert_all<unsigned>(p), convert_all<long long>(p), convert_all<u64>(p);
  convert_all<float>(p), convert_all<double>(p);
  volatile float* v = (float*)p;
  v[T] = ROUNDINGS(__float2int, f) + ROUNDINGS(__int2float, i) + ROUNDINGS(__double2ll, d) + ROUNDINGS(__ll2double, l) +
         ROUNDINGS(__double2float, d) + ROUNDINGS(__float2ull, v[1]) + ROUNDINGS(__half2int, __half(v[2])) +
         ROUNDINGS(__bfloat162int, __nv_bfloat16(v[3])) + float(__int2half_rz(v[4])) + float(__double2half(v[5] * d)) +
         float(__nv_fp8_e4m3(v[6])) + float(__nv_fp8_e5m2(v[7])) + float(__int2bfloat16_rn(v[8])) + float(__half(f));
}

template <class F> __device__ F arithmetic(volatile F* p, F u) {
  F a = p[T], b = p[T + 1], c = p[T + 2];
  p[3] = fma(a, b, c), p[4] = fma(a, u, -c), p[5] = fma(-a, b, u), p[6] = fma(a, F(3), c), p[7] = fma(fabs(a), b, F(2));
  p[8] = a + u, p[9] = a * u, p[10] = fmin(a, u), p[11] = fmax(b, F(1)), p[12] = a < u ? b : c, p[13] = a > b, p[14] = u / a;
  p[15] = sqrt(u) + rsqrt(a) + floor(u) + ceil(a) + rint(b) + trunc(c) + copysign(a, b) + fmod(a, b) + cbrt(a);
  return sin(a) + tan(b) + exp(c) + log(u) + pow(a, b) + tanh(c) + erf(a) + atan2(a, b) + lgamma(c) + ldexp(a, T);
}
KERNEL(floats)(float* p, float u) {
  float a = p[T], b = p[T + 9];
  p[T] = arithmetic(p, u) + ROUNDINGS(__fmaf, a, b, u) + ROUNDINGS(__fadd, a, b) + ROUNDINGS(__fmul, a, b) +
         ROUNDINGS(__fdiv, a, b) + __saturatef(a * b) + __sinf(u) + __cosf(a) + __expf(b) + __log2f(u) + table[T] + table[int(u)];
}
KERNEL(doubles)(double* p, double u) { p[T] = arithmetic(p, u) + ROUNDINGS(__fma, p[1], p[2], u) + ROUNDINGS(__ddiv, p[T], u); }

template <class H> __device__ void halves(H* p, H u) {
  H a = p[T], b = p[T + 1];
  p[2] = a * b + u, p[3] = a * u, p[4] = a + u, p[5] = __hmax2(a, u), p[6] = __hmin2_nan(a, b), p[7] = __hlt2(a, b);
  p[8] = __hbge2(a, u) ? __habs2(a) : __hneg2(b), p[9] = h2exp(a), p[10] = h2sqrt(b), p[11] = __h2div(a, b), p[12] = __hgt2(a, u);
  p[13] = __hmul2_sat(a, __lowhigh2highlow(b)), p[14] = a * H(2.f, 3.f) + b, p[15] = a * b + H(1.f, 5.f), p[16] = a + H(7.f, 1.f);
}
KERNEL(half_pairs)(__half2* p, __half2 u, __nv_bfloat162* q, __nv_bfloat162 v) { halves(p, u), halves(q, v); }

template <class I> __device__ void integers(volatile I* p, I u) {
  I a = p[T], b = p[T + 1], c = p[T + 2];
  p[3] = a * b + c, p[4] = a * u + c, p[5] = a * b + u, p[6] = a * 77 + c, p[7] = a * b + 77, p[8] = a / b, p[9] = a % u;
  p[10] = a / 7, p[11] = min(a, u), p[12] = max(max(a, b), c), p[13] = a << b, p[14] = a >> u, p[15] = u >> a, p[16] = u - a - b;
  p[17] = (a & b) | (c ^ u), p[18] = a < b ? u : c, p[19] = a * 16 + u, p[20] = min(a + b, c), p[21] = I(1) << a, p[22] = u * u + 3;
}
KERNEL(integer_work)(void* p, int i, unsigned u, long long l, u64 w) {
  integers((int*)p, i), integers((unsigned*)p, u), integers((long long*)p, l), integers((u64*)p, w), counter++;
  volatile unsigned* v = (unsigned*)p;
  unsigned a = v[T], b = v[T + 1], c = v[T + 2];
  v[3] = __popc(a) + __clz(b) + __ffs(c) + __brev(a) + __popc(u) + __clz(u) + __brev(u) + __byte_perm(a, b, c) + __byte_perm(a, u, 0x1234);
  v[4] = __sad(a, b, c) + __usad(a, u, c) + __mulhi(a, b) + __umulhi(a, u) + __mul24(a, b) + __hadd(int(a), int(b)) + abs(int(a)) + abs(i);
  v[5] = __funnelshift_l(a, b, c) + __funnelshift_rc(a, b, u) + __dp4a(a, b, c) + __dp4a(int(a), i, int(c)) + __dp2a_lo(a, b, c) + __fns(a, b, 2);
  v[6] = __vadd2(a, b) + __vabsdiffu4(a, b) + __vsadu4(a, u) + __vmaxs2(a, b) + __vcmpgtu4(a, b) + __vavgu4(a, c) + __vaddss4(a, b);
  v[7] = __vimax3_s32(a, b, c) + __viaddmin_s16x2_relu(a, b, c) + __vimin3_u16x2(a, u, c) + __umul64hi(w, a) + __mul64hi(l, b);
}

template <class A> __device__ void atomics(A* p, A* out) {
  A v = out[T];
  out[1] = atomicAdd(p + T, v), atomicAdd(p + 1, v), out[2] = atomicExch(p + T, v), out[3] = atomicCAS(p + T, v, out[9]);
  out[4] = atomicMin(p + T, v), atomicMax(p + 3, v), out[5] = atomicOr(p + T, v), atomicXor(p + T, v), atomicAnd(p, v);
  out[6] = atomicAdd_block(p + T, v), out[7] = atomicAdd_system(p + T, v), out[8] = atomicCAS(p, A(0), v), atomicAdd(p + T, A(1));
}
template <class A> __device__ void adds(A* p, A* out) { out[1] = atomicAdd(p + T, out[T]), atomicAdd(p + 2 * T, out[2]), atomicAdd(p, out[3]); }
__device__ void all_atomics(void* p, void* out) {
  atomics((int*)p, (int*)out), atomics((unsigned*)p, (unsigned*)out), atomics((u64*)p, (u64*)out);
  adds((float*)p, (float*)out), adds((double*)p, (double*)out), adds((__half*)p, (__half*)out), adds((__half2*)p, (__half2*)out);
  adds((__nv_bfloat162*)p, (__nv_bfloat162*)out), atomicInc((unsigned*)p + T, 9), atomicDec((unsigned*)p, T);
}
template <class A> __device__ void copies(void* to, void* from) { ((A*)to)[T] = ((A*)from)[T + 3], ((A*)to)[5] = ((A*)from)[0], ((A*)to)[0] = ((A*)from)[blockIdx.x]; }
__device__ void all_copies(void* a, void* b) {
  copies<char>(a, b), copies<short>(b, a), copies<int>(a, b), copies<double>(b, a), copies<int4>(a, b), ((volatile int*)a)[T] = ((volatile int8_t*)b)[T];
}
KERNEL(memory)(void* p, void* out, int which) {
  __shared__ int4 shared[256];
  int4 local[40];
  for (int i = 0; i < which; i++) local[i] = ((int4*)p)[i];
  void* generic = which & 1 ? (void*)shared : which & 2 ? (void*)local : p;
  all_atomics(p, out), all_atomics(shared, out), all_atomics(which & 4 ? shared : p, out);
  all_copies(p, shared), __threadfence(), all_copies(local, p), __threadfence_block(), all_copies(generic, out), __threadfence_system();
  int* q = (int*)p + T;
  __stcg(q, __ldg(q + 1) + __ldcg(q + 2) + __ldca(q + 3) + __ldcs(q + 4) + __ldlu(q + 5) + __ldcv(q + 6)), __stcs(q + 7, __isShared(generic));
  __stwt(q + 8, __isGlobal(generic) + __isLocal(generic) + __isConstant(generic));
  asm volatile("prefetch.global.L2 [%0]; prefetch.global.L1 [%0+64]; prefetch.L2 [%1];" ::"l"(q), "l"(generic));
}

KERNEL(warps)(unsigned* p, unsigned mask) {
  unsigned a = p[T], b = p[T + 1];
  p[2] = __shfl_sync(~0u, a, 0) + __shfl_sync(mask, a, b) + __shfl_up_sync(~0u, a, 1, 8) + __shfl_down_sync(b, a, b, mask) + __shfl_xor_sync(~0u, a, 4, b);
  p[3] = __ballot_sync(mask, a > 1) + __any_sync(~0u, b) + __all_sync(~0u, a) + __uni_sync(~0u, a) + __activemask();
  int same;
  p[4] = __match_any_sync(~0u, a) + __match_all_sync(~0u, u64(a) * b, &same) + same;
  __syncwarp(b), __nanosleep(a), __nanosleep(20), __nanosleep(mask);
  p[5] = __syncthreads_count(a) + __syncthreads_and(b) + __syncthreads_or(a > b) + clock() + clock64();
  asm volatile("bar.sync %0, %1; bar.arrive 2, 64; bar.sync 3, 128; bar.sync %0; bar.arrive 4, %1; pmevent 1;" ::"r"(a), "r"(b));
#if __CUDA_ARCH__ >= 800
  p[6] = __reduce_add_sync(~0u, a) + __reduce_min_sync(mask, int(b)) + __reduce_xor_sync(~0u, b);
  __shared__ u64 barrier[8];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.cg.shared.global [%0+16], [%1+16], 16, %0;"
               "cp.async.commit_group; cp.async.wait_group 0; mbarrier.init.shared.b64 [%0], 4;"
               "cp.async.mbarrier.arrive.shared.b64 [%0]; mbarrier.arrive.shared.b64 _, [%0]; mbarrier.inval.shared.b64 [%0];"
               ::"r"(unsigned(__cvta_generic_to_shared(barrier + a))), "l"(p));
#endif
  if (a == 7) __trap();
  if (a == 8) __brkpt();
}

KERNEL(textures)(cudaTextureObject_t t, cudaTextureObject_t* more, cudaSurfaceObject_t s, float4* p) {
  float x = p[T].x, y = p[T].y, z = p[T].z;
  for (cudaTextureObject_t u : {t, more[T]}) {
    p[1] = tex1Dfetch<float4>(u, T), p[2] = tex1D<float4>(u, x), p[3] = tex2D<float4>(u, x, y), p[4] = tex3D<float4>(u, x, y, z);
    p[5] = tex2DLod<float4>(u, x, y, z), p[6] = tex2Dgather<float4>(u, x, y, 1), p[7] = tex2DLayered<float4>(u, x, y, T);
    p[8] = tex2DGrad<float4>(u, x, y, {x, z}, {z, y}), p[9] = texCubemap<float4>(u, x, y, z), p += 10;
    p->x = tex2D<float>(u, y, x) + tex1Dfetch<int>(u, T + 1) + tex3D<float2>(u, z, y, x).y + tex1DLayered<float>(u, x, 1);
  }
  surf2Dwrite(surf2Dread<float4>(s, T, T), s, T, 1), surf1Dwrite(surf3Dread<char>(s, T, 1, 2), s, T), surf3Dwrite(surf1Dread<int>(s, T), s, 1, T, 2);
  surf2DLayeredwrite(surf2Dread<short>(s, 1, T, cudaBoundaryModeClamp), s, T, 1, 2, cudaBoundaryModeZero);
}

template <class In, class Sum, int M, int N, int K, class Stored = In> __device__ void product(void* p) {
  using namespace nvcuda::wmma;
  __shared__ int4 tile[128];
  fragment<matrix_a, M, N, K, In, row_major> a;
  fragment<matrix_b, M, N, K, In, col_major> b;
  fragment<accumulator, M, N, K, Sum> c;
  tile[T] = ((int4*)p)[T];
  load_matrix_sync(a, (Stored*)p, 128), load_matrix_sync(b, (Stored*)tile, 128), fill_fragment(c, 0);
  mma_sync(c, a, b, c), mma_sync(c, a, b, c), store_matrix_sync((Sum*)p, c, 32, mem_col_major);
}
KERNEL(tensor_cores)(void* p) {
  product<half, float, 16, 16, 16>(p), product<half, half, 32, 8, 16>(p);
#if __CUDA_ARCH__ >= 720
  product<signed char, int, 16, 16, 16>(p), product<unsigned char, int, 8, 32, 16>(p);
#endif
#if __CUDA_ARCH__ >= 800
  product<__nv_bfloat16, float, 16, 16, 16>(p), product<double, double, 8, 8, 4>(p);
  product<nvcuda::wmma::precision::tf32, float, 16, 16, 8, float>(p);
#endif
}

#if __CUDA_ARCH__ >= 900
#define SHARED(pointer) "r"(unsigned(__cvta_generic_to_shared(pointer)))
KERNEL(bulk_copies)(void* map, int4* p, int x, int y) {
  __shared__ int4 tile[256];
  __shared__ u64 barrier;
  asm volatile("{ .reg .pred done; .reg .b32 far; mbarrier.init.shared.b64 [%1], 1; fence.proxy.async; prefetch.tensormap [%2];"
               "mbarrier.arrive.expect_tx.shared.b64 _, [%1], 256; elect.sync _|done, -1;"
               "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {%4, %5}], [%1];"
               "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%2, {%4}], [%1];"
               "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%3], 256, [%1];"
               "again: mbarrier.try_wait.parity.shared.b64 done, [%1], 0; @!done bra again;"
               "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%2, {%4, %5}], [%0]; cp.async.bulk.prefetch.L2.global [%3], 256;"
               "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%2, {%4, %5}], [%0];"
               "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%3], [%0], 256;"
               "cp.async.bulk.prefetch.tensor.2d.L2.global [%2, {%4, %5}]; cp.async.bulk.global.shared::cta.bulk_group [%3], [%0], 256;"
               "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0; barrier.cluster.arrive; barrier.cluster.wait;"
               "mapa.shared::cluster.u32 far, %0, 1; st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [far], %4, [far+8];"
               "red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [far], %4, [far+8];"
               "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [far]; stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%4, %5};"
               "griddepcontrol.launch_dependents; griddepcontrol.wait; }" ::SHARED(tile), SHARED(&barrier), "l"(map), "l"(p), "r"(x), "r"(y));
  p[T] = tile[T], atomicAdd((float4*)p + T, make_float4(x, y, x, y));
}
#endif

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
KERNEL(warp_groups)(float4* p, u64 a, u64 b) {
  float4 d = p[T];
  asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, -1, 0, 1;"
               "wgmma.mma_async.sync.aligned.m64n8k32.f32.e4m3.e5m2 {%0, %1, %2, %3}, %4, %5, 1, 1, 1;"
               "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) : "l"(a), "l"(b));
  p[T] = d;
}
#endif

__device__ __noinline__ int recurse(int n, int* p) { return n < 2 ? p[n] : recurse(n - 1, p) * recurse(n - 2, p + 1); }
__device__ __noinline__ int other(int n, int* p) { return printf("%d %f\n", n, 1.5 * *p); }
KERNEL(calls)(int* p, int n) {
  int (*choices[])(int, int*) = {recurse, other};
  int a = choices[p[T] & 1](n, p) + choices[n & 1](T, p), *heap = (int*)malloc(n);
  for (int i = 0; i < n && p[i] != a; i++) switch (p[T + i]) {
      case 0: a += recurse(a, heap); break;
      case 1: a *= p[a]; continue;
      case 2: __syncwarp(); break;
      case 3: return;
      case 4: p[a] = i;
      case 5: a ^= p[i + 9]; break;
      case 6: a -= p[3]; break;
      case 7: a /= n;
    }
  free(heap), p[T] = a;
}

#define FOUR(v) "+r"(v.x), "+r"(v.y), "+r"(v.z), "+r"(v.w)
KERNEL(written_in_ptx)(int4* p, int u) {
  int4 a = p[T], d = p[T + 32];
  asm volatile("{ .reg .b16 h; .reg .b64 l; cvt.sat.s8.s32 %1, %1; cvt.sat.u16.s32 %2, %2;"
               "bfe.s32 %3, %3, %0, %4; bfi.b32 %0, %1, %2, %3, %4; bfind.shiftamt.s32 %1, %1; prmt.b32.rc8 %2, %2, %3, %4;"
               "add.cc.u32 %0, %0, %4; addc.cc.u32 %1, %1, 5; madc.hi.cc.u32 %2, %2, %4, %3; subc.u32 %3, %3, %0; add.sat.s32 %0, %0, %1;"
               "vmad.s32.s32.s32 %1, %1.h0, %2.b1, %3; vshl.u32.u32.u32.clamp %2, %2, %3; lop3.b32 %3, %0, %4, %2, 0x96;"
               "mov.u32 %0, %%smid; mov.u64 l, %%globaltimer; cvt.u32.u64 %1, l; }" : FOUR(a) : "r"(u));
  p[T + 64] = a;
#if __CUDA_ARCH__ >= 750
  asm volatile("cvt.pack.sat.u8.s32.b32 %0, %0, %1, %2;"
               "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4]; movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;"
               "mma.sync.aligned.m8n8k32.row.col.s32.s4.u4.s32 {%0, %1}, {%2}, {%3}, {%0, %1}; tanh.approx.f16x2 %2, %2; ex2.approx.f16x2 %3, %3;"
               "mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {%0, %1}, {%2}, {%3}, {%0, %1};" : FOUR(d) : "r"(a.x));
#endif
#if __CUDA_ARCH__ >= 800
  asm volatile("{ .reg .b64 policy; cvt.rna.tf32.f32 %0, %0; cvt.rz.relu.f16x2.f32 %1, %1, %2; cvt.rz.bf16x2.f32 %2, %2, %3;"
               "fma.rn.relu.f16x2 %3, %3, %0, %1; createpolicy.fractional.L2::evict_last.b64 policy, 0.5; min.NaN.f32 %0, %0, %1;"
               "ld.global.L2::cache_hint.L2::256B.b32 %1, [%4], policy; discard.global.L2 [%4], 128;"
               "applypriority.global.L2::evict_normal [%4+128], 128; }" : FOUR(d) : "l"(p));
#endif
#if __CUDA_ARCH__ >= 890
  asm volatile("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32 {%0, %1, %2, %3}, {%4, %5, %4, %5}, {%5, %4}, {%0, %1, %2, %3};"
               : FOUR(d) : "r"(a.x), "r"(a.y));
#endif
#if __CUDA_ARCH__ >= 1000
  asm volatile("{ .reg .b64 x, y; .reg .b8 small; .reg .b16 h; mov.b64 x, {%0, %1}; mov.b64 y, {%2, %3}; fma.rn.f32x2 x, x, y, x;"
               "add.f32x2 y, x, y; mul.f32x2 x, x, y; mov.b64 {%0, %1}, x; max.f32 %2, %0, %1, %3; cvt.rn.satfinite.e2m1x2.f32 small, %0, %1;"
               "cvt.rn.f16x2.e2m1x2 %3, small; cvt.rz.satfinite.ue8m0x2.f32 h, %2, %3; add.f32.f16 %1, h, %1; fma.rn.f32.bf16 %0, h, h, %0;"
               "st.global.v8.f32 [%4], {%0, %1, %2, %3, %3, %2, %1, %0}; }" : FOUR(d) : "l"(p));
#endif
#ifdef __CUDA_ARCH_FEAT_SM100_ALL
  asm volatile("{ .reg .pred q; .reg .b32 t; setp.ne.b32 q, %0, 0; tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%4], 64;"
               "ld.shared.b32 t, [%4]; tcgen05.st.sync.aligned.32x32b.x4.b32 [t], {%0, %1, %2, %3}; tcgen05.wait::st.sync.aligned;"
               "tcgen05.cp.cta_group::1.128x256b [t], %5; tcgen05.shift.cta_group::1.down [t]; tcgen05.fence::before_thread_sync;"
               "tcgen05.mma.cta_group::1.kind::f16 [t], %5, %5, %4, q; tcgen05.mma.cta_group::1.kind::tf32 [t], [t], %5, %4, q;"
               "tcgen05.mma.cta_group::1.kind::f8f6f4 [t], %5, %5, %4, 1; tcgen05.mma.sp.cta_group::1.kind::i8 [t], %5, %5, [t], %4, 0;"
               "tcgen05.mma.cta_group::1.kind::mxf4.block_scale [t], %5, %5, %4, [t], [t], q; tcgen05.mma.ws.cta_group::1.kind::f16 [t], %5, %5, %4, q;"
               "tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%4]; redux.sync.max.f32 %0, %0, -1;"
               "tcgen05.ld.sync.aligned.16x256b.x1.b32 {%0, %1, %2, %3}, [t]; tcgen05.wait::ld.sync.aligned; st.bulk.weak.shared::cta [%4], 64, 0;"
               "tcgen05.dealloc.cta_group::1.sync.aligned.b32 t, 64; tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned; }"
               : FOUR(d) : "r"(u), "l"(p));
#endif
#ifdef __CUDA_ARCH_FEAT_SM120_ALL
  asm volatile("mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32 {%0, %1, %2, %3}, {%4, %5, %4, %5}, {%5, %4}, {%0, %1, %2, %3};"
               "mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0 {%0, %1, %2, %3}, {%4, %5, %4, %5}, {%5, %4},"
               "{%0, %1, %2, %3}, %4, {0, 0}, %5, {0, 1};" : FOUR(d) : "r"(a.x), "r"(a.y));
#endif
  p[T] = d;
}

// Warp-uniform work in a loop, and conversions of parameters, which take other kinds of operand.
KERNEL(uniform_work)(float* p, long long n, int i, unsigned u, float f, double d) {
  for (long long k = blockIdx.x * n + i; k < n * u; k += (long long)gridDim.x * i - n)
    p[(k << 3) + T] += float(k / u) + T / u + T % i + T / 7u + float(u) * __uint2float_ru(u) + double(f) * d + __frcp_rn(f) + (i >> u) + k * k;
}
