# An include folder is swapped (ln -sfn v2 inc, or mv new inc) while a compile runs; then the build is run again.
# Right: the second build has the new header's value, as plain nvcc does.
set +e
bad=0
for how in symlink rename; do (
  mkdir $how; cd $how; export SASSWRAP_CACHE_DIR=$PWD/cache
  printf '#include "k.h"\nextern "C" __global__ void k(int*p){p[0]=K;}\n' > k.cu
  mkdir v1 v2; echo '#define K 1111' > v1/k.h; echo '#define K 2222' > v2/k.h
  if [ $how = symlink ]; then ln -s v1 inc; echo 'ln -sfn v2 inc' > edit; else mv v1 inc; echo 'mv inc old; mv v2 inc' > edit; fi
  # This host compiler only fixes the moment: the swap happens once, just after the device preprocessor has run.
  printf '#!/bin/sh\ng++ "$@"; r=$?\ncase "$*" in *__CUDA_ARCH__*k.cu*) [ -e armed ] && rm armed && sh ./edit;; esac\nexit $r\n' > cxx
  chmod +x cxx; touch armed; sleep 0.2
  for n in 1 2; do SASSWRAP_VERBOSE=1 timeout 120 sasswrap-nvcc -ccbin ./cxx -arch=sm_80 -Iinc -ptx k.cu -o k.ptx || exit 2; sleep 0.2; done
  echo "$how: inc/k.h says $(cat inc/k.h), k.ptx has $(grep -oE '1111|2222' k.ptx)"; grep -q 2222 k.ptx
) || bad=1; done
exit $bad
