# Finds the command `sasswrap`, by preference the one that was installed with this file.

if(NOT SASSWRAP_EXECUTABLE AND EXISTS "$ENV{SASSWRAP_EXECUTABLE}")
  set(SASSWRAP_EXECUTABLE "$ENV{SASSWRAP_EXECUTABLE}" CACHE FILEPATH "The command sasswrap" FORCE)
endif()
find_program(
  SASSWRAP_EXECUTABLE sasswrap
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../../../../../bin"
  NO_CMAKE_FIND_ROOT_PATH)
