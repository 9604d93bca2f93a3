# A HIP source that built before gets an error in its host code.
# Right: the compile fails and the old object is gone, as clang removes it.
# Not cached: failed
echo 'int f() { return 1; }' > h.hip
hip --offload-arch=gfx90a -c h.hip -o h.o
printf '#ifndef __HIP_DEVICE_COMPILE__\n#error broken\n#endif\n' >> h.hip
if hip --offload-arch=gfx90a -c h.hip -o h.o; then false; fi
test ! -e h.o
