# The build log's disk is full (2>/dev/full), and the source draws a warning.
# Right: as plain nvcc, exit 0 and the output is written.
set +e
export SASSWRAP_CACHE_DIR=$PWD/cache; bad=0
echo '__global__ void k(){int unused;}' > w.cu
nvcc -ptx w.cu -o plain.ptx 2>/dev/full; echo "plain: exit $?"
timeout 100 sasswrap-nvcc -ptx w.cu -o w.ptx 2>/dev/full; r=$?; echo "wrapped: exit $r"; [ $r = 0 ] && cmp w.ptx plain.ptx || bad=1
SASSWRAP_LOG=/dev/full timeout 100 sasswrap-nvcc -ptx w.cu -o w.ptx 2>&1 | grep 'cannot write None' && bad=1
exit $bad
