# Finds the libraries that library steps call on the CPU.

include("${CMAKE_CURRENT_LIST_DIR}/libraries.cmake")

# One with the C interface and 32-bit sizes. MDD_BLAS_LIBRARY names another file.
# With ON_DEMAND, a shared one is loaded by the first product.
function(mdd_use_blas target)
  set(roots "")
  if(NOT CMAKE_CROSSCOMPILING)
    mdd_find_python_package(roots scipy_openblas32)
  endif()
  find_library(MDD_BLAS_LIBRARY NAMES openblas mkl_rt flexiblas Accelerate scipy_openblas HINTS ${roots} PATH_SUFFIXES lib)
  mdd_choose_library(is_taken ${target} blas "${MDD_BLAS_LIBRARY}")
  if(is_taken)
    if("ON_DEMAND" IN_LIST ARGN AND MDD_BLAS_LIBRARY MATCHES "\\.(so|dylib)$" AND NOT CMAKE_CROSSCOMPILING)
      target_compile_definitions(${target} PRIVATE "MDD_BLAS_FILE=\"${MDD_BLAS_LIBRARY}\"")
      target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
    else()
      target_link_libraries(${target} PRIVATE "${MDD_BLAS_LIBRARY}")
    endif()
    if(MDD_BLAS_LIBRARY MATCHES "scipy_openblas[^/]*$")
      target_compile_definitions(${target} PRIVATE MDD_BLAS_IS_SCIPYS)
    endif()
  endif()
endfunction()

# It is one header, pocketfft_hdronly.h. MDD_POCKETFFT_INCLUDE names its folder.
function(mdd_use_pocketfft target)
  find_path(MDD_POCKETFFT_INCLUDE pocketfft_hdronly.h PATHS ENV CPATH)
  mdd_choose_library(is_taken ${target} pocketfft "${MDD_POCKETFFT_INCLUDE}")
  if(is_taken)
    target_include_directories(${target} SYSTEM PRIVATE "${MDD_POCKETFFT_INCLUDE}")
    mdd_link_threads(${target})
  endif()
endfunction()
