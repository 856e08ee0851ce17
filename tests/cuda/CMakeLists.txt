if(TARGET taper_backend_cuda)
  taper_test(cuda PROGRAM LINK taper_cuda_on_host taper_conformance taper_codegen taper_cuda_headers
             $<TARGET_OBJECTS:taper_backend_cuda>)
  find_library(TAPER_NVRTC nvrtc HINTS ${TAPER_CUDA_INCLUDE}/.. PATH_SUFFIXES lib64 lib REQUIRED)
  set_property(SOURCE nvrtc_test.cpp PROPERTY COMPILE_DEFINITIONS TAPER_NVRTC="${TAPER_NVRTC}")
endif()
