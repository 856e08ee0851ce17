# Linked directly: LibTorch's own CMake package warns about kineto and adds stray run paths.
find_path(TAPER_TORCH_INCLUDE ATen/core/Tensor.h REQUIRED)
find_library(TAPER_TORCH_CPU torch_cpu REQUIRED)
find_library(TAPER_TORCH_C10 c10 REQUIRED)

add_library(taper_libtorch INTERFACE)
target_include_directories(taper_libtorch SYSTEM INTERFACE ${TAPER_TORCH_INCLUDE})
target_link_libraries(taper_libtorch INTERFACE ${TAPER_TORCH_CPU} ${TAPER_TORCH_C10})

# It registers its kernels as it loads. Nothing names its symbols, so the linker would drop it.
cmake_path(GET TAPER_TORCH_CPU PARENT_PATH torch_folder)
find_library(TAPER_TORCH_CUDA torch_cuda PATHS ${torch_folder} NO_DEFAULT_PATH)
if(TAPER_TORCH_CUDA)
  target_link_libraries(
    taper_libtorch INTERFACE -Wl,--push-state,--no-as-needed ${TAPER_TORCH_CUDA} -Wl,--pop-state)
endif()
