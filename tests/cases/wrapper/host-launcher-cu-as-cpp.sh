# One launcher is set for every language, and a CPU-only build compiles a .cu file as plain C++ with g++.
# Right: g++ runs and the object is written.
# Not cached: query
echo 'int f() { return 1; }' > portable.cu
"$LAUNCHER" g++ -x c++ -c portable.cu -o portable.o
test -s portable.o
