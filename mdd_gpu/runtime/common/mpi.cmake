# Links MPI. CMake takes the mpicxx on PATH; -DMPI_CXX_COMPILER=FILE or -DMPI_HOME=FOLDER names another.
function(mdd_link_mpi library)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  # By plain names, because nvcc does not take all of the host compiler's options, nor does C know this target.
  target_link_libraries(${library} PUBLIC ${MPI_CXX_LIBRARIES})
  target_include_directories(${library} SYSTEM PUBLIC ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(${library} PUBLIC ${MPI_CXX_COMPILE_DEFINITIONS})
endfunction()
