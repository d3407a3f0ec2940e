# Finds NVIDIA's libraries by name, in nvcc's toolkit or where pip installs them.

include("${CMAKE_CURRENT_LIST_DIR}/libraries.cmake")

# Sets MDD_NAME_LIBRARY and MDD_NAME_INCLUDE, for a name such as cublas.
function(mdd_find_nvidia_library name header)
  string(TOUPPER ${name} NAME)
  string(REGEX MATCH "^[0-9]+" major "${CMAKE_CUDA_COMPILER_VERSION}")
  mdd_find_python_package(roots nvidia.cu${major})
  list(PREPEND roots "${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}")
  set(names ${name})
  foreach(root IN LISTS roots CMAKE_PREFIX_PATH)  # pip's have only a name with a number
    file(GLOB numbered RELATIVE "${root}/lib" "${root}/lib/lib${name}.so.*")
    list(APPEND names ${numbered})
  endforeach()
  find_library(MDD_${NAME}_LIBRARY NAMES ${names} NAMES_PER_DIR
    HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} ${roots} PATH_SUFFIXES lib64 lib/x64 lib)
  find_path(MDD_${NAME}_INCLUDE ${header}
    HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${roots} PATH_SUFFIXES include include/cccl cccl)
endfunction()

# Links one, or fails.
function(mdd_link_nvidia_library target name header)
  string(TOUPPER ${name} NAME)
  mdd_find_nvidia_library(${name} ${header})
  if(NOT MDD_${NAME}_LIBRARY OR NOT MDD_${NAME}_INCLUDE)
    message(FATAL_ERROR "${target} needs ${name}. Install the CUDA toolkit, or add the folder above its own to CMAKE_PREFIX_PATH.")
  endif()
  target_link_libraries(${target} PRIVATE "${MDD_${NAME}_LIBRARY}")
  target_include_directories(${target} SYSTEM PRIVATE "${MDD_${NAME}_INCLUDE}")
endfunction()

# Takes one if it is there and wanted. HEADER_ONLY follows for one that comes with nvcc, and has nothing to link.
function(mdd_use_nvidia_library target name header)
  string(TOUPPER ${name} NAME)
  mdd_find_nvidia_library(${name} ${header})
  set(found "${MDD_${NAME}_INCLUDE}")
  if(found AND NOT "HEADER_ONLY" IN_LIST ARGN)
    set(found "${MDD_${NAME}_LIBRARY}")
  endif()
  mdd_choose_library(is_taken ${target} ${name} "${found}")
  if(is_taken AND NOT "HEADER_ONLY" IN_LIST ARGN)
    mdd_link_nvidia_library(${target} ${name} ${header})
  endif()
endfunction()
