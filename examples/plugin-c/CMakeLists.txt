cmake_minimum_required(VERSION 3.20)
project(natural-yield-c C)

find_package(sasswrap REQUIRED COMPONENTS pass-api)

add_library(natural-yield-c SHARED natural_yield.c)
target_link_libraries(natural-yield-c PRIVATE sasswrap::pass-api)
set_target_properties(natural-yield-c PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/passes")
