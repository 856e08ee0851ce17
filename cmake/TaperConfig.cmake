include(CMakeFindDependencyMacro)
# Taper::stream is static, so whoever links it links Highway too.
find_dependency(hwy)
include(${CMAKE_CURRENT_LIST_DIR}/TaperTargets.cmake)
