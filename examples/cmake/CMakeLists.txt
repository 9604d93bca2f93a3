# cmake -B build && cmake --build build
cmake_minimum_required(VERSION 3.20)

# Before project(), it also finds nvcc for CMake.
find_package(sasswrap REQUIRED)

set(CMAKE_CUDA_ARCHITECTURES 80-real)
project(app CUDA)
add_executable(app app.cu)
