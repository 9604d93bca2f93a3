# Puts the wrappers in place. It may run any number of times, before or after the languages are enabled.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "sasswrap needs CMake 3.20 or later. With this one, set CMAKE_CUDA_COMPILER to sasswrap-nvcc.")
elseif(NOT SASSWRAP_EXECUTABLE)
  message(FATAL_ERROR "Cannot find the command sasswrap. Put it on PATH, or set SASSWRAP_EXECUTABLE.")
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.20...4.1)
foreach(_sasswrap_part IN ITEMS config scripts compilers launchers shaders targets)
  include("${CMAKE_CURRENT_LIST_DIR}/${_sasswrap_part}.cmake")
endforeach()
cmake_policy(POP)

get_property(_sasswrap_started GLOBAL PROPERTY SASSWRAP_STAMP SET)
if(NOT _sasswrap_started)
  _sasswrap_read_config()
  _sasswrap_wrap_shader_tools()
  _sasswrap_wrap_find_cuda()
  variable_watch(CUDA_VERSION_STRING _sasswrap_wrap_find_cuda) # FindCUDA sets it once it has found nvcc.
endif()
get_property(_sasswrap_stand_ins GLOBAL PROPERTY SASSWRAP_STAND_INS)
list(PREPEND CMAKE_PROGRAM_PATH "${_sasswrap_stand_ins}")
_sasswrap_choose_compilers()
if(NOT _sasswrap_started)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _sasswrap_finish_targets)
endif()
