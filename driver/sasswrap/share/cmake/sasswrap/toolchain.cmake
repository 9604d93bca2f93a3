# Sends an unmodified project's CUDA, HIP and shader compiles through sasswrap.
# Name it as CMAKE_TOOLCHAIN_FILE, or beside another toolchain file in CMAKE_PROJECT_TOP_LEVEL_INCLUDES.

set(SASSWRAP_CHAINLOAD_TOOLCHAIN_FILE "$ENV{SASSWRAP_CHAINLOAD_TOOLCHAIN_FILE}" CACHE FILEPATH "A toolchain file to read first")
if(SASSWRAP_CHAINLOAD_TOOLCHAIN_FILE)
  list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SASSWRAP_CHAINLOAD_TOOLCHAIN_FILE)
  include("${SASSWRAP_CHAINLOAD_TOOLCHAIN_FILE}")
endif()

get_property(_sasswrap_in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT _sasswrap_in_try_compile)
  include("${CMAKE_CURRENT_LIST_DIR}/command.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/enable.cmake")
endif()
