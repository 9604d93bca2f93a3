# TMPDIR fills while fatbinary writes k.fatbin.c (it exits 0 with a cut file), so the compile fails. Space is freed and the build is run again.
# Right: the rebuild succeeds, as with plain nvcc.
set +e
[ -n "$IN_NS" ] || IN_NS=1 exec unshare -rm bash "$0"   # a private tmpfs
export SASSWRAP_CACHE_DIR=$PWD/cache; mkdir small; bad=0
printf 'extern "C" __global__ void k(float*p){float a=p[0];\n#pragma unroll\nfor(int i=0;i<700;i++)a=a*a+p[i];p[0]=a;}\n' > k.cu
# TMPDIR: size it so that the room ends halfway through k.fatbin.c.
mkdir keep; nvcc -arch=sm_80 -c k.cu --keep --keep-dir keep -o plain.o || exit 2
all=$(stat -c%s keep/* | awk '{s+=int(($1+4095)/4096)*4096} END{print s}'); last=$(stat -c%s keep/k.fatbin.c)
mount -t tmpfs -o size=$((all - last / 2)) x small || exit 2
TMPDIR=$PWD/small timeout 120 sasswrap-nvcc -arch=sm_80 -c k.cu -o k.o 2>/dev/null; echo "TMPDIR full: exit $?"
mount -o remount,size=50m small
for n in 1 2; do TMPDIR=$PWD/small timeout 120 sasswrap-nvcc -arch=sm_80 -c k.cu -o k.o 2>err; r=$?; echo "with room again: exit $r $(grep -m1 -o 'error.*' err)"; [ $r = 0 ] || bad=1; done
exit $bad
