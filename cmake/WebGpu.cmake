# wgpu-native installs neither a CMake package nor a pkg-config file.
find_path(TAPER_WGPU_INCLUDE wgpu.h REQUIRED)
find_library(TAPER_WGPU_LIBRARY wgpu_native REQUIRED)

add_library(taper_wgpu INTERFACE)
target_include_directories(taper_wgpu SYSTEM INTERFACE ${TAPER_WGPU_INCLUDE})
target_link_libraries(taper_wgpu INTERFACE ${TAPER_WGPU_LIBRARY})
