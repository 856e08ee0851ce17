taper_test(runtime)

# Modules that the loader must turn away, in a folder of their own.
set(folder ${CMAKE_CURRENT_BINARY_DIR}/modules)
foreach(name stale deviceless)
  add_library(taper_backend_${name} MODULE modules/${name}.cpp)
  target_link_libraries(taper_backend_${name} PRIVATE Taper::taper)
  set_target_properties(taper_backend_${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${folder})
  add_dependencies(test_runtime taper_backend_${name})
endforeach()
target_compile_definitions(test_runtime PRIVATE TAPER_TEST_MODULES="${folder}")
