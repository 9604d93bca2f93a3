# find_package(sasswrap) gives the target sasswrap::pass-api, for plugins in C or C++.
# This file is in the Python package, and again in PREFIX/share, where CMake finds it if PREFIX/bin is on PATH.

get_filename_component(sasswrap_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../include" ABSOLUTE)
if(NOT EXISTS "${sasswrap_INCLUDE_DIR}/sasswrap/plugin.h")
  find_program(sasswrap_EXECUTABLE sasswrap HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin")
  execute_process(
    COMMAND "${sasswrap_EXECUTABLE}" env include
    OUTPUT_VARIABLE sasswrap_INCLUDE_DIR
    OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

if(NOT EXISTS "${sasswrap_INCLUDE_DIR}/sasswrap/plugin.h")
  set(sasswrap_FOUND FALSE)
  set(sasswrap_NOT_FOUND_MESSAGE "`sasswrap env include` did not name the folder of sasswrap/plugin.h.")
elseif(NOT TARGET sasswrap::pass-api)
  add_library(sasswrap::pass-api INTERFACE IMPORTED)
  set_target_properties(sasswrap::pass-api PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${sasswrap_INCLUDE_DIR}")
endif()
