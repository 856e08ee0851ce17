# The module needs only a toolkit's headers, since it loads NVIDIA's libraries at run time.
# FindCUDAToolkit would insist on nvcc and the runtime library too.
find_program(TAPER_NVCC nvcc)
cmake_path(GET TAPER_NVCC PARENT_PATH nvcc_folder)
find_path(
  TAPER_CUDA_INCLUDE cublasLt.h
  HINTS $ENV{CUDA_PATH} ${nvcc_folder}/..
  PATHS /usr/local/cuda
  PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include
  NO_CMAKE_PATH)

if(TAPER_CUDA_INCLUDE)
  add_library(taper_cuda_headers INTERFACE)
  target_include_directories(taper_cuda_headers SYSTEM INTERFACE ${TAPER_CUDA_INCLUDE})
else()
  message(STATUS "No CUDA toolkit was found, so the cuda backend is left out; see CUDA_PATH")
endif()
