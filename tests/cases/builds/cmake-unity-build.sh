# A clean build beside the tree, with a config and CMAKE_UNITY_BUILD=ON, which covers CUDA from CMake 3.31.
# Right: the kernel is patched, or the configure step fails.
cmake --version | grep -E 'version (4|3\.3[1-9])'
mkdir src; cd src
cp ../hot.cu k.cu
echo "int main(){}" >main.cpp
printf "[[pass]]\nname = \"natural-yield\"\nmode = \"apply\"\n" >sasswrap.toml
cat >CMakeLists.txt <<'C'
cmake_minimum_required(VERSION 3.31)
project(p CXX CUDA)
find_package(sasswrap REQUIRED)
add_executable(app main.cpp k.cu)
C
cmake -G Ninja -B ../build -DCMAKE_CUDA_ARCHITECTURES=80-real -DCMAKE_CUDA_COMPILER="$NVCC" -DCMAKE_UNITY_BUILD=ON >/dev/null
cmake --build ../build
sasswrap apply --check ../build/app
