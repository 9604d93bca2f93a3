# Device link-time optimisation.
# Right: the program links.
# Not cached: link
echo 'int main(){}' >> k.cu
nv -arch=sm_80 -dlto -dc k.cu -o k.o
nv -arch=sm_80 -dlto k.o -o app
