# An apply block names only an architecture that its pass can never touch: max-registers (PTX only) with arch = "gfx90a"; budget (cubin, amdgpu) with arch = "compute".
# Right: an error, as configuration.md says ("An apply block that names only architectures that cannot be edited is an error"), or the limit takes effect.
set +e
cat > k.hip <<'X'
extern "C" __attribute__((global)) void k(float* o) { float v[100];
#pragma unroll
  for (int i = 0; i < 100; i++) v[i] = ((volatile float*)o)[i];
#pragma unroll
  for (int i = 0; i < 100; i++) ((volatile float*)o)[i] = v[99 - i]; }
X
printf '[[pass]]\nname="max-registers"\narch="gfx90a"\nmax_registers=64\nmode="apply"\n' > sasswrap.toml
if sasswrap-clang -x hip -nogpuinc -nogpulib -O3 --offload-arch=gfx90a --cuda-device-only -c k.hip -o k.co; then
  n=$(sasswrap inspect k.co | awk '$NF=="k"{print $1}'); [ "$n" -le 64 ] || { echo "max_registers=64, yet $n VGPRs and exit 0"; bad=1; }
fi
printf '#version 450\nshared float s[20000]; layout(binding=0) buffer B{float d[];};\nvoid main(){s[int(d[0])]=1;barrier();d[1]=s[int(d[2])];}\n' > k.comp
printf '[[pass]]\nname="budget"\narch="compute"\nmax_shared=32768\nmode="apply"\n' > sasswrap.toml
sasswrap-glslc k.comp -o k.spv && { echo "max_shared=32768, yet 80,000 bytes and exit 0"; bad=1; }
exit ${bad:-0}
