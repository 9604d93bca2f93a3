# Two permutations of one shader differ only in -o, and `when = { output = ... }` gives each its own `specialise` values.
# Right: glslc compiles once and the second permutation reuses that compile.
set +e
printf '#version 450\nlayout(constant_id=0) const int M=0; layout(location=0) out vec4 o;\nvoid main(){o=vec4(1); if(M==1) o*=0.5;}\n' > a.frag
for m in 1 2; do printf '[[pass]]\nname="specialise"\nid="m%s"\nwhen={output="*.m%s.spv"}\nvalues={M=%s}\nmode="apply"\n' $m $m $m; done > sasswrap.toml
sasswrap-glslc a.frag -o a.m1.spv || exit 99
SASSWRAP_VERBOSE=1 sasswrap-glslc a.frag -o a.m2.spv 2>&1 | tee log
grep -q 'reused: .*compile' log
