# HIP through clang's new offload driver, where the code object has a metadata note for each LTO partition.
# Right: the second compile is a cache hit, a pass on IR runs, and a budget fails the 100-VGPR kernel.
cat > k.hip <<'X'
struct dim3{unsigned x,y,z;};
extern "C" int hipLaunchKernel(const void*,dim3,dim3,void**,unsigned long,void*);
extern "C" __attribute__((global)) void big(volatile float* o) { float v[100];
#pragma unroll
  for (int i = 0; i < 100; i++) v[i] = o[i];
#pragma unroll
  for (int i = 0; i < 100; i++) o[i] = v[99 - i]; }
extern "C" __attribute__((global)) void small(float* o) { *o = 1; }
extern "C" __attribute__((global)) void small2(float* o) { *o = 2; }
X
args=(-x hip -nogpuinc -nogpulib -O3 --offload-arch=gfx942 --offload-new-driver -c k.hip -o k.o)
wrapped "$CLANG" "${args[@]}"
tail -n 1 "$SASSWRAP_LOG" | grep -q 'cache hit'
apply_block late-inline > sasswrap.toml
wrapped "$CLANG" "${args[@]}"
grep -q 'late-inline.*gfx942' "$SASSWRAP_LOG"
apply_block budget 'max_vgprs = 32' > sasswrap.toml
refused wrapped "$CLANG" "${args[@]}" 2> said
grep -q big said
