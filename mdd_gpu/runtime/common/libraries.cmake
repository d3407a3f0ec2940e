# Chooses between a library and the plain kernels.
#
# MDD_WITH_NAME is AUTO, ON or OFF. Where it is not given, the environment's variable of that name decides,
# and then MDD_WITH_LIBRARIES, which stands for all.

# Sets `result` to ON, OFF or AUTO.
function(mdd_library_wanted result name)
  string(TOUPPER "MDD_WITH_${name}" switch)
  set(given ${${switch}} $ENV{${switch}} ${MDD_WITH_LIBRARIES} $ENV{MDD_WITH_LIBRARIES} AUTO)
  list(GET given 0 wanted)
  string(TOUPPER "${wanted}" wanted)
  if(wanted MATCHES "^(ON|1|TRUE|YES)$")
    set(wanted ON)
  elseif(wanted MATCHES "^(OFF|0|FALSE|NO)$")
    set(wanted OFF)
  elseif(NOT wanted STREQUAL "AUTO")
    message(FATAL_ERROR "${switch} is '${wanted}'; it must be ON, OFF or AUTO")
  endif()
  set(${result} ${wanted} PARENT_SCOPE)
endfunction()

# Sets `result` to whether the target takes the library, and says so. `found` is its file, or else false.
function(mdd_choose_library result target name found)
  mdd_library_wanted(wanted ${name})
  string(TOUPPER "MDD_WITH_${name}" switch)
  set(${result} FALSE PARENT_SCOPE)
  if(wanted STREQUAL "OFF")
    message(STATUS "${target} uses plain kernels in place of ${name}, as asked")
  elseif(found)
    message(STATUS "${target} calls ${name}: ${found}")
    target_compile_definitions(${target} PRIVATE ${switch})
    set(${result} TRUE PARENT_SCOPE)
  elseif(wanted STREQUAL "ON")
    message(FATAL_ERROR "${switch} is ON, but ${name} was not found. Add the folder above its own to CMAKE_PREFIX_PATH.")
  else()
    message(STATUS "${target} uses plain kernels, as ${name} was not found")
  endif()
endfunction()

# Sets `result` to the folders of a package in the Python environment that is active. Nothing of it runs.
function(mdd_find_python_package result package)
  find_program(MDD_PYTHON NAMES python python3 NAMES_PER_DIR)
  mark_as_advanced(MDD_PYTHON)
  execute_process(
    COMMAND "${MDD_PYTHON}" -c
      "import importlib.util as u; print(*u.find_spec('${package}').submodule_search_locations, sep=chr(59))"
    OUTPUT_VARIABLE folders OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  string(REPLACE "\\" "/" folders "${folders}")
  set(${result} "${folders}" PARENT_SCOPE)
endfunction()
