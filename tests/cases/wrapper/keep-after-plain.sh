# --keep on a file that is already cached.
# Right: the intermediate files are there.
# Not cached: side_outputs
nv -c k.cu -o k.o
nv --keep -c k.cu -o k.o
test -s k.ptx
