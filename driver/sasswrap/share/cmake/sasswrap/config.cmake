# What sasswrap says of the config, kept in global properties.

function(_sasswrap_ask result what)
  get_property(named GLOBAL PROPERTY SASSWRAP_NAMED_CONFIG)
  if(named)
    set(option "--config=${named}")
  endif()
  execute_process(
    COMMAND "${SASSWRAP_EXECUTABLE}" env ${what} --json ${option}
    WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
    OUTPUT_VARIABLE answer ERROR_VARIABLE complaint RESULT_VARIABLE status)
  # The digest can fail for a plugin that this build has yet to make.
  if(NOT status EQUAL 0 AND what STREQUAL "config")
    message(FATAL_ERROR "`${SASSWRAP_EXECUTABLE} env config` failed: ${complaint}")
  endif()
  set(${result} "${answer}" PARENT_SCOPE)
endfunction()

# The value at a path in a JSON answer, or nothing.
function(_sasswrap_field result answer)
  string(JSON value ERROR_VARIABLE error GET "${answer}" ${ARGN})
  if(error)
    set(value "")
  endif()
  set(${result} "${value}" PARENT_SCOPE)
endfunction()

# Whether the build may make this file. Where it is built among its sources, that is so of libraries alone.
function(_sasswrap_is_built result path)
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${path}" NORMALIZE is_built)
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${CMAKE_SOURCE_DIR}" NORMALIZE is_in_source)
  if(is_in_source AND NOT path MATCHES "[.]so$")
    set(is_built FALSE)
  endif()
  set(${result} ${is_built} PARENT_SCOPE)
endfunction()

function(_sasswrap_read_config)
  set(named "${SASSWRAP_CONFIG}")
  if(NOT named AND NOT "$ENV{SASSWRAP_CONFIG}" STREQUAL "")
    set(SASSWRAP_CONFIG "$ENV{SASSWRAP_CONFIG}" CACHE FILEPATH "sasswrap's config, in place of the search")
    set(named "${SASSWRAP_CONFIG}")
  endif()
  if(named)
    get_filename_component(named "${named}" ABSOLUTE BASE_DIR "${CMAKE_SOURCE_DIR}")
  endif()
  set_property(GLOBAL PROPERTY SASSWRAP_NAMED_CONFIG "${named}")
  _sasswrap_ask(found config)
  _sasswrap_ask(passes digest)
  _sasswrap_field(config "${found}" config)
  _sasswrap_field(digest "${passes}" digest)
  string(SHA1 digest "${config} ${digest}")
  string(SUBSTRING "${digest}" 0 12 digest)

  # CMake runs again when the passes change, or a first config appears.
  set(watched "${config}")
  set(index 0)
  _sasswrap_field(path "${passes}" files 0)
  while(path)
    _sasswrap_is_built(is_built "${path}")
    if(NOT is_built)
      list(APPEND watched "${path}")
    endif()
    math(EXPR index "${index} + 1")
    _sasswrap_field(path "${passes}" files ${index})
  endwhile()
  if(NOT config)
    file(GLOB watched CONFIGURE_DEPENDS "${CMAKE_SOURCE_DIR}/sasswrap.toml" "${CMAKE_SOURCE_DIR}/pyproject.toml")
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${watched})

  # Not under CMakeFiles, which CMake deletes when the compiler changes.
  set(stamp "${CMAKE_BINARY_DIR}/_sasswrap/passes.txt")
  _sasswrap_write("${stamp}" "${digest}\n")
  set_property(GLOBAL PROPERTY SASSWRAP_STAMP "${stamp}")
  set_property(GLOBAL PROPERTY SASSWRAP_DIGEST "${digest}")
  set_property(GLOBAL PROPERTY SASSWRAP_PROJECT_CONFIG "${config}")
  set_property(GLOBAL PROPERTY SASSWRAP_FOUND "${found}")
endfunction()

# The real tool that a wrapper would find by itself, or nothing.
function(_sasswrap_default_tool result tool)
  get_property(found GLOBAL PROPERTY SASSWRAP_FOUND)
  _sasswrap_field(path "${found}" tools ${tool})
  set(${result} "${path}" PARENT_SCOPE)
endfunction()
