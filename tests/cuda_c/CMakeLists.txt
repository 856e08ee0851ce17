# Runs printed CUDA C as host C++, which needs no toolkit.
if(NOT TAPER_WITH_CUDA)
  return()
endif()

taper_test(cuda_c LINK taper_cuda_on_host taper_codegen)

add_library(taper_cuda_on_host STATIC)
taper_add_sources(taper_cuda_on_host tests/cuda_c/host taper_test_support)
target_link_libraries(taper_cuda_on_host PUBLIC Taper::testing)
taper_share_headers(taper_cuda_on_host taper_test_support)
set_property(
  SOURCE host/host_kernel.cpp
  PROPERTY COMPILE_DEFINITIONS TAPER_HOST_COMPILER="${CMAKE_CXX_COMPILER}"
           TAPER_SHIM="${CMAKE_CURRENT_SOURCE_DIR}/host/shim.hpp")
