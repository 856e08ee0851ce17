enable_language(C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(soxr REQUIRED IMPORTED_TARGET soxr)

add_library(taper_c_client OBJECT c_client.c)
target_include_directories(taper_c_client PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(taper_c_client PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
if(NOT MSVC)
  target_compile_options(taper_c_client PRIVATE -Wpedantic -Wstrict-prototypes)
endif()

taper_test(realtime EACH_CPU_TARGET LINK taper_c_client PkgConfig::soxr Threads::Threads)
