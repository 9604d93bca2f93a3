# find_package(sasswrap) sends CUDA, HIP and shader compiles through sasswrap, and gives sasswrap_add_shaders() and the
# target sasswrap::pass-api, for plugins in C or C++. With `COMPONENTS pass-api` it gives that target alone.
# This folder is in the Python package, and again in PREFIX/share, where CMake finds it if PREFIX/bin is on PATH.

include("${CMAKE_CURRENT_LIST_DIR}/command.cmake")

get_filename_component(sasswrap_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../include" ABSOLUTE)
if(NOT EXISTS "${sasswrap_INCLUDE_DIR}/sasswrap/plugin.h")
  execute_process(
    COMMAND "${SASSWRAP_EXECUTABLE}" env include
    OUTPUT_VARIABLE sasswrap_INCLUDE_DIR
    OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(NOT EXISTS "${sasswrap_INCLUDE_DIR}/sasswrap/plugin.h")
  set(sasswrap_FOUND FALSE)
  set(sasswrap_NOT_FOUND_MESSAGE "`sasswrap env include` did not name the folder of sasswrap/plugin.h.")
  return()
endif()

if(NOT TARGET sasswrap::pass-api)
  add_library(sasswrap::pass-api INTERFACE IMPORTED)
  set_target_properties(sasswrap::pass-api PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${sasswrap_INCLUDE_DIR}")
endif()
if(NOT "${sasswrap_FIND_COMPONENTS}" STREQUAL "pass-api")
  include("${CMAKE_CURRENT_LIST_DIR}/enable.cmake")
endif()
