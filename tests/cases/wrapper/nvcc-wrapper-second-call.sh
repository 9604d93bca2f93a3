# A Kokkos-style nvcc_wrapper sends .cpp files to nvcc as CUDA, and calls nvcc once more to write the depfile.
# Right: the object has device code, and under sasswrap an apply block either changes that code or fails the build.
# Not cached: unfamiliar_plan
cat > nvcc_wrapper <<END
#!/bin/bash
while ((\$#)); do
  case \$1 in -c|-MD) ;; -o) object=\$2; shift;; -MF) depfile=\$2; shift;; *) words+=("\$1");; esac; shift
done
"$NVCC" -x cu "\${words[@]}" -c -o "\$object" && "$NVCC" -x cu "\${words[@]}" -M -o "\$depfile"
END
chmod +x nvcc_wrapper; cp k.cu k.cpp; settle
"$NVCC" -x cu -c k.cpp -o plain.o
printf '[[pass]]\nname = "natural-yield"\nmode = "apply"\n' > sasswrap.toml
if "$LAUNCHER" "$PWD/nvcc_wrapper" -MD -MF k.d -o k.o -c k.cpp; then
  readelf -SW k.o | grep -q nv_fatbin
  [[ $LAUNCHER != *sasswrap ]] || device_code_differs plain.o k.o
else
  [[ $LAUNCHER == *sasswrap ]]
fi
