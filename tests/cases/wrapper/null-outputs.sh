# A build probes for depfile support with the object and the depfile both sent to /dev/null, then compiles for real.
# Right: the probe succeeds twice, and the real compile writes both files.
# Not cached: special_file
for round in 1 2; do nv -cubin k.cu -MD -MF /dev/null -o /dev/null; done
nv -cubin k.cu -MD -MF k.d -o k.cubin
test -c /dev/null; test -s k.cubin; grep -q 'k.cubin' k.d
