find_package(fmt 9 REQUIRED)

add_library(taper_bench STATIC)
taper_add_sources(taper_bench src/bench Taper::taper fmt::fmt hwy::hwy nlohmann_json::nlohmann_json)
set_source_files_properties(
  report_json.cpp PROPERTIES COMPILE_DEFINITIONS TAPER_VERSION="${PROJECT_VERSION}")
