# `command` with on = "llvm" runs an opt that changes nothing.
# Right: the outcome is "unchanged", so that the user sees that the knob did not take.
set +e
echo 'extern "C" __attribute__((global)) void k(float* o) { *o *= 2; }' > k.hip
printf '[[pass]]\nname="command"\non="llvm"\nfn="k"\nrun=["opt-19","{in}","-o","{out}"]\nmode="apply"\n' > sasswrap.toml
SASSWRAP_CLANG=clang++-19 SASSWRAP_VERBOSE=1 sasswrap-clang -x hip -nogpuinc -nogpulib -O3 --offload-arch=gfx90a --cuda-device-only -c k.hip -o k.co > log 2>&1 || { cat log; exit 99; }
grep unchanged log && ! grep rewrote log
