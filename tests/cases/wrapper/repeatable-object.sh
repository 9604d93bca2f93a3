# Temporary names (pid-based) and sandbox paths leak into objects, so builds are not reproducible.
# Right: two runs give the same bytes.
# Not cached: side_outputs
# https://github.com/bazel-contrib/rules_cuda/pull/494
# https://github.com/bazel-contrib/rules_cuda/issues/372
for i in 1 2; do nv --objdir-as-tempdir --frandom-seed=1 -c k.cu -o k.o; mv k.o k$i.o; done
cmp k1.o k2.o
