# A wrapper made the source path absolute and changed the exit code.
# Right: __FILE__, the diagnostics and the exit code are nvcc's.
# Not cached: failed
echo 'const char* s(){return "F:" __FILE__;}' > f.cu
nv -c f.cu -o f.o; grep -q F:f.cu f.o
echo '__global__ void k(){nope();}' > bad.cu
a=0; b=0; "$NVCC" -c bad.cu 2> want || a=$?; nv -c bad.cu 2> got || b=$?
test $a = $b; cmp want got
